#include "tests/support/command.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/memory.h"

extern char **environ;

static json_t *kept;    /* everything that was handed out */
static json_t *running; /* the ids of the processes that were started, or 0 once waited for */

/* A test that fails leaves its function at once, and perhaps a process behind. */
static void clean_up(void)
{
    for (size_t i = 0; i < json_array_size(running); i++) {
        const pid_t id = (pid_t)json_integer_value(json_array_get(running, i));
        if (id > 0 && kill(id, SIGKILL) == 0)
            waitpid(id, NULL, 0);
    }
    json_decref(running);
    json_decref(kept);
}

static void set_up(void)
{
    assert_int_equal(setenv("XDG_CACHE_HOME", scratch_path("command/cache").text, 1), 0);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    /* Under nohup, or in a script's background, the programs would inherit these as ignored. */
    signal(SIGHUP, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    kept = json_array();
    running = json_array();
    atexit(clean_up);
}

/* A test program is somewhere in BUILD/tests/. */
vn_path command_program_path(const char *name)
{
    vn_path self = {0};
    assert_true(readlink("/proc/self/exe", self.text, sizeof self.text - 1) > 0);
    int length = 0;
    for (const char *found = strstr(self.text, "/tests/"); found; found = strstr(found + 1, "/tests/"))
        length = (int)(found - self.text);

    vn_path program;
    vn_error error;
    assert_ok(vn_path_format(&program, &error, "%.*s/%s", name[0] == '/' ? 0 : length, self.text, name));
    return program;
}

/* Linux counts, in a child's peak size, the memory of the parent that it was forked from. So the small setsid does the
 * forking, and the orphan that it leaves is ours again. The shell sends its id, and then becomes the program. */
static pid_t launch(const char *const *words)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(posix_spawn_file_actions_init(&actions), 0);
    assert_int_equal(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO), 0);

    pid_t launcher = 0;
    assert_int_equal(posix_spawnp(&launcher, words[0], &actions, NULL, (char *const *)words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    assert_int_equal(waitpid(launcher, NULL, 0), launcher);

    char id[32] = "";
    assert_true(read(ends[0], id, sizeof id - 1) > 0);
    close(ends[0]);
    return (pid_t)strtol(id, NULL, 10);
}

command_process command_start(const char *const *arguments, const char *output)
{
    return command_start_program("voxelnet", arguments, output);
}

command_process command_start_program(const char *name, const char *const *arguments, const char *output)
{
    if (!kept)
        set_up();

    char file[64];
    command_process process;
    snprintf(file, sizeof file, "command/%zu.out", json_array_size(running));
    process.out = scratch_text(file, "");
    snprintf(file, sizeof file, "command/%zu.err", json_array_size(running));
    process.err = scratch_text(file, "");

    const char *script = "echo $$ && exec </dev/null >\"$0\" 2>\"$1\" && shift && exec \"$@\"";
    const vn_path program = command_program_path(name);
    const char *words[128] = {"setsid",         "--fork",    "sh", "-c", script, output ? output : process.out.text,
                              process.err.text, program.text};
    for (size_t count = 8; *arguments; count++) {
        assert_true(count + 1 < VN_COUNT(words));
        words[count] = *arguments++;
    }

    process.id = launch(words);
    assert_true(process.id > 0);
    json_array_append_new(running, json_integer(process.id));
    return process;
}

static const char *keep_contents(const vn_path *path)
{
    vn_bytes bytes = load_file(*path);
    json_t *text = json_stringn_nocheck(bytes.data, bytes.size);
    free(bytes.data);
    assert_int_equal(json_array_append_new(kept, text), 0);
    return json_string_value(text);
}

void command_await_lines(const command_process *process, size_t lines)
{
    for (;;) {
        siginfo_t ended = {0};
        assert_int_equal(waitid(P_PID, (id_t)process->id, &ended, WEXITED | WNOHANG | WNOWAIT), 0);

        vn_bytes bytes = load_file(process->out);
        const size_t written = command_lines(&(command_result){.out = bytes.data});
        free(bytes.data);
        if (written >= lines)
            return;
        if (ended.si_pid != 0)
            fail_msg("the program ended after %zu of %zu lines: %s", written, lines, keep_contents(&process->err));
        usleep(2000);
    }
}

void command_signal(const command_process *process, int signal_number)
{
    assert_int_equal(kill(process->id, signal_number), 0);
}

command_result command_wait(command_process process)
{
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(process.id, &status, 0, &usage), process.id);
    for (size_t i = 0; i < json_array_size(running); i++) {
        if (json_integer_value(json_array_get(running, i)) == process.id)
            json_integer_set(json_array_get(running, i), 0);
    }

    const command_result result = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = keep_contents(&process.out),
        .err = keep_contents(&process.err),
        .peak_bytes = 1024 * (size_t)usage.ru_maxrss,
    };

    /* A sanitizer's exit status is 1, which a test of bad input would take for the right one. */
    if (strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error:")) {
        fputs(result.err, stderr);
        fail();
    }
    return result;
}

void check_exit(const command_result *result, int status, const char *words, const char *file, int line)
{
    if (result->status != status) {
        print_error("exit status %d, not %d: %s\n", result->status, status, result->err);
        _fail(file, line);
    }
    check_contains(result->err, words, file, line);
}

size_t command_lines(const command_result *result)
{
    size_t lines = 0;
    for (const char *letter = result->out; *letter; letter++)
        lines += *letter == '\n';
    return lines;
}

const json_t *command_json(const command_result *result, size_t line)
{
    assert_true(line < command_lines(result));
    const char *start = result->out;
    for (size_t i = 0; i < line; i++)
        start += strcspn(start, "\n") + 1;

    json_error_t error;
    json_t *value = json_loadb(start, strcspn(start, "\n"), JSON_REJECT_DUPLICATES, &error);
    if (json_array_append_new(kept, value) != 0)
        fail_msg("line %zu is not JSON (%s): %.200s", line, error.text, start);
    return value;
}

const json_t *json_at(const json_t *value, const char *path)
{
    while (*path) {
        char key[128];
        const size_t length = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10)) : json_object_get(value, key);
        path += length + (path[length] == '.');
    }
    return value;
}

double json_number_at(const json_t *value, const char *path)
{
    const json_t *number = json_at(value, path);
    if (!json_is_number(number))
        fail_msg("there is no number at %s", path);
    return json_number_value(number);
}
