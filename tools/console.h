/* What the program says: results on standard output; notes, warnings and progress on standard error. */
#ifndef VN_TOOLS_CONSOLE_H
#define VN_TOOLS_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

#include "core/error.h"

/* It allocates nothing, and any thread may use it. It must stay where it was opened. */
typedef struct {
    vn_reporter reporter; /* for the library, and for vn_notice, whose messages become warnings */
    FILE *stream;
    bool terminal;
    bool bar_shown;

    /* The task in progress. Its rate is taken from its first report, as a resumed one does not start at 0. */
    char task[128];
    uint64_t first_done, last_done;
    double started, shown;
} vn_console;

void vn_console_open(vn_console *console, FILE *stream);

/* A line that is no warning. */
void vn_console_note(vn_console *console, const char *format, ...) VN_PRINTF(2);

/* A bar with the time left, redrawn in place on a terminal; elsewhere a plain line now and then. `tail` is free text,
 * such as a loss. A total of 0 is unknown. Reports may come at any rate. */
void vn_console_progress(vn_console *console, const char *task, uint64_t done, uint64_t total, const char *tail);

/* Takes the bar off the terminal. Call it before printing to standard output in the middle of a task. */
void vn_console_clear(vn_console *console);

/* For use in place: printf("%s", vn_size_text(bytes).text). */
typedef struct {
    char text[32];
} vn_short_text;

vn_short_text vn_size_text(size_t bytes);       /* "512 B", "420 MiB", "1.50 GiB" */
vn_short_text vn_duration_text(double seconds); /* "0.36 s", "42 s", "3 min 20 s", "2 h 5 min" */

typedef struct {
    char text[128];
} vn_long_text;

vn_long_text vn_range_text(const double range[6]); /* "x 0 to 70.4, y -40 to 40, z -3 to 1" */

/* Flushes standard output, and fails if any of what was printed there is lost. */
vn_status vn_flush_output(vn_error *error);

#endif
