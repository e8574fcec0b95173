#include "tools/console.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/file.h"
#include "core/memory.h"

#define SECONDS_PER_REDRAW 0.1
#define SECONDS_PER_LINE 10.0
#define ERASE_LINE "\r\033[K"

enum {
    BAR_WIDTH = 20,
    LONGEST_TEXT = 3 * sizeof(vn_path),
};

static void warn(void *context, const char *message)
{
    vn_console_note(context, "warning: %s", message);
}

static void show_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    vn_console_progress(context, task, done, total, "");
}

void vn_console_open(vn_console *console, FILE *stream)
{
    const char *kind = getenv("TERM");
    *console = (vn_console){
        .reporter = {.notice = warn, .progress = show_progress, .context = console},
        .stream = stream,
        .terminal = isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0),
    };
}

/* The stream's lock, which a thread may take twice, guards the console too. */
void vn_console_clear(vn_console *console)
{
    flockfile(console->stream);
    if (console->bar_shown)
        fputs(ERASE_LINE, console->stream);
    console->bar_shown = false;
    funlockfile(console->stream);
}

__attribute__((format(printf, 2, 0))) static void print_to(FILE *stream, const char *format, va_list arguments)
{
    char text[LONGEST_TEXT];
    vn_format_list(text, sizeof text, format, arguments);
    fputs(text, stream);
}

void vn_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_to(stdout, format, arguments);
    va_end(arguments);
}

void vn_console_note(vn_console *console, const char *format, ...)
{
    flockfile(console->stream);
    vn_console_clear(console);

    va_list arguments;
    va_start(arguments, format);
    print_to(console->stream, format, arguments);
    va_end(arguments);

    fputc('\n', console->stream);
    funlockfile(console->stream);
}

/* "120/400 (30%), 2 min 5 s left", or less where less is known. */
static void describe_progress(const vn_console *console, uint64_t total, char *text, size_t size)
{
    const uint64_t done = console->last_done;
    const double elapsed = console->shown - console->started;
    if (total == 0) {
        snprintf(text, size, "%" PRIu64, done);
        return;
    }

    size_t length =
        (size_t)snprintf(text, size, "%" PRIu64 "/%" PRIu64 " (%" PRIu64 "%%)", done, total, 100 * done / total);
    if (done >= total) {
        snprintf(text + length, size - length, " in %s", vn_duration_text(elapsed).text);
    } else if (done > console->first_done) {
        double left = elapsed * (double)(total - done) / (double)(done - console->first_done);
        snprintf(text + length, size - length, ", %s left", vn_duration_text(left).text);
    }
}

/* Cut to the terminal's width: a line that wraps cannot be drawn over. The bar gives way before the words do. */
static void draw_bar(vn_console *console, uint64_t total, const char *words)
{
    struct winsize window = {0};
    ioctl(fileno(console->stream), TIOCGWINSZ, &window);
    const size_t columns = (window.ws_col ? window.ws_col : 80U) - 1;

    char bar[BAR_WIDTH + sizeof "[] "] = "";
    if (total > 0 && strlen(console->task) + sizeof bar + strlen(words) <= columns)
        snprintf(bar, sizeof bar, "[%-*.*s] ", BAR_WIDTH, (int)(BAR_WIDTH * console->last_done / total),
                 "====================");

    char line[512];
    vn_format(line, vn_min(columns + 1, sizeof line), "%s %s%s", console->task, bar, words);
    fprintf(console->stream, ERASE_LINE "%s", line);
    console->bar_shown = true;
}

void vn_console_progress(vn_console *console, const char *task, uint64_t done, uint64_t total, const char *tail)
{
    flockfile(console->stream);
    const double now = vn_now();
    if (strncmp(task, console->task, sizeof console->task - 1) != 0 || done < console->last_done) {
        snprintf(console->task, sizeof console->task, "%s", task);
        console->first_done = done;
        console->started = console->shown = now;
    }
    console->last_done = done;

    /* A task that was over too soon to be shown ends in silence. */
    const bool finished = total > 0 && done >= total;
    const double interval = console->terminal ? SECONDS_PER_REDRAW : SECONDS_PER_LINE;
    if (finished ? console->shown > console->started : now - console->shown >= interval) {
        console->shown = now;
        char counts[128];
        char words[320];
        describe_progress(console, total, counts, sizeof counts);
        snprintf(words, sizeof words, "%s%s%s", counts, *tail ? ", " : "", tail);

        if (console->terminal && !finished)
            draw_bar(console, total, words);
        else
            vn_console_note(console, "%s %s", task, words);
    }
    if (finished)
        console->task[0] = '\0';
    funlockfile(console->stream);
}

vn_status vn_flush_output(vn_error *error)
{
    return fflush(stdout) == 0 && !ferror(stdout) ? VN_OK : vn_io_error("standard output", "write", error);
}
