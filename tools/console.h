/* What the program says: results on standard output; notes, warnings and progress on standard error. */
#ifndef VN_TOOLS_CONSOLE_H
#define VN_TOOLS_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

#include "core/wording.h"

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

/* printf, for results that hold a name. As in every note, a terminal will take none of it for a command. */
void vn_print(const char *format, ...) VN_PRINTF(1);

/* Flushes standard output, and fails if any of what was printed there is lost. */
vn_status vn_flush_output(vn_error *error);

#endif
