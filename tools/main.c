/* The voxelnet program: finds the command, reads its options, runs it, and turns its status into an exit status. */
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/backends.h"
#include "tools/commands.h"
#include "tools/spelling.h"

/* In the order of the help. */
static const vn_command *const commands[] = {
    &vn_detect_command,
    &vn_train_command,
    &vn_plan_command,
    &vn_eval_command,
    &vn_check_command,
    &vn_info_command,
    &vn_init_command,
    &vn_simulate_command,
    &vn_explain_command,
    &vn_trace_command,
    NULL,
};

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_WRONG_USAGE,
    EXIT_NO_MEMORY,
};

static void print_overview(FILE *stream)
{
    fputs("Usage: voxelnet COMMAND [OPERAND...] [OPTION...]\n\n"
          "Trains and runs lidar object detectors on modest hardware.\n\n",
          stream);
    for (const vn_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->usage.name, (*command)->usage.summary);
    fputs("\n`voxelnet COMMAND --help` gives a command's options and an example.\n"
          "`voxelnet --version` gives the version.\n"
          "Exit status: 0 done, 1 bad input or failed I/O, 2 wrong usage, 3 out of memory.\n",
          stream);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0 || strcmp(argument, "help") == 0;
}

/* NULL, with a message, if there is no such command. */
static const vn_command *find_command(const char *name, vn_console *console)
{
    vn_guess guess = {.typed = name};
    for (const vn_command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->usage.name) == 0)
            return *command;
        vn_guess_consider(&guess, (*command)->usage.name);
    }

    if (name[0] == '-')
        vn_console_note(console, "voxelnet: the command comes first, before options such as %s", name);
    else if (guess.best)
        vn_console_note(console, "voxelnet: there is no command '%s'; did you mean '%s'?", name, guess.best);
    else
        vn_console_note(console, "voxelnet: there is no command '%s'", name);
    vn_console_note(console, "`voxelnet --help` lists the commands.");
    return NULL;
}

static int finish(vn_status status, vn_console *console, vn_error *error)
{
    vn_console_clear(console);
    if (status == VN_OK)
        status = vn_flush_output(error);
    if (status == VN_OK)
        return EXIT_DONE;

    vn_console_note(console, "voxelnet: %s", error->message);
    return status == VN_NO_MEMORY ? EXIT_NO_MEMORY : EXIT_FAILED;
}

static int run_command(const vn_command *command, const char **arguments, vn_options *options, vn_console *console)
{
    vn_error error;
    vn_status status = vn_options_parse(&command->usage, arguments, options, &error);
    if (status == VN_OK && options->given[OPTION_HELP]) {
        vn_options_print_help(&command->usage);
        return finish(VN_OK, console, &error);
    }

    if (status == VN_OK && command->check)
        status = command->check(options, &error);
    if (status == VN_BAD_INPUT) {
        vn_console_note(console, "voxelnet: %s\nSee `voxelnet %s --help`.", error.message, command->usage.name);
        return EXIT_WRONG_USAGE;
    }

    if (status == VN_OK)
        status = vn_check_device_kind(options->device, &error);
    if (status == VN_OK)
        status = command->run(options, console, &error);
    return finish(status, console, &error);
}

static void tune_the_c_library(void)
{
#ifdef __GLIBC__
    /* Unless it is set, glibc raises this as it goes, and then keeps large freed blocks resident. */
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);

    /* A thread that allocates would map 64 MiB for a heap of its own, which counts under `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
#endif
}

int main(int count, char **arguments)
{
    /* If our threads come to call OpenBLAS, its pthreads build would otherwise start more of its own under them. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    tune_the_c_library();

    /* A closed pipe and a file size limit are failed writes like any other, not a sudden end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    vn_console console;
    vn_console_open(&console, stderr);
    if (count < 2) {
        print_overview(stderr);
        return EXIT_WRONG_USAGE;
    }

    vn_error error;
    if (strcmp(arguments[1], "--version") == 0) {
        printf("voxelnet %s\n", vn_version());
        return finish(VN_OK, &console, &error);
    }

    const bool help = asks_for_help(arguments[1]);
    if (help && count == 2) {
        print_overview(stdout);
        return finish(VN_OK, &console, &error);
    }

    const vn_command *command = find_command(arguments[help ? 2 : 1], &console);
    if (!command)
        return EXIT_WRONG_USAGE;

    vn_options options;
    const char **rest = help ? (const char *[]){"--help", NULL} : (const char **)arguments + 2;
    int exit_status = run_command(command, rest, &options, &console);
    vn_options_free(&options);
    return exit_status;
}
