/* Runs the voxelnet program of this test's build, as a user would, with a cache in the scratch folder.
 *
 *     command_result result = voxelnet("info", path.text, "--json");
 *     assert_exits(&result, 0, "");
 *     assert_near(json_number_at(command_json(&result, 0), "mean.2"), -1.2, 0.01);
 *
 * What these functions return lasts until the test program ends. */
#ifndef VN_TESTS_COMMAND_H
#define VN_TESTS_COMMAND_H

#include <sys/types.h>

#include <jansson.h>

#include "tests/support/testing.h"

typedef struct {
    int status;            /* the exit status, or 128 plus the signal that ended it */
    const char *out, *err; /* standard output and standard error */
    size_t peak_bytes;     /* its peak resident size, with nothing of the test's in it */
} command_result;

typedef struct {
    pid_t id;
    vn_path out, err;
} command_process;

#define voxelnet_start(...) command_start((const char *const[]){__VA_ARGS__, NULL}, NULL)
#define voxelnet(...) command_wait(voxelnet_start(__VA_ARGS__))

/* After a line of shell, such as "ulimit -v 200000". */
#define voxelnet_after(line, ...)                                                                              \
    command_wait(                                                                                              \
        command_start_program("/bin/sh",                                                                       \
                              (const char *const[]){"-c", (line " && exec \"$0\" \"$@\""),                     \
                                                    command_program_path("voxelnet").text, __VA_ARGS__, NULL}, \
                              NULL))

/* Standard error must hold `words`. On a failure it is shown. */
#define assert_exits(result, status, words) check_exit(result, status, words, __FILE__, __LINE__)

/* `arguments` end with NULL. `output`, unless NULL, takes standard output, which is then not captured. */
command_process command_start(const char *const *arguments, const char *output);

/* The same for another program, by its path within the build folder or from the root. */
vn_path command_program_path(const char *name);
command_process command_start_program(const char *name, const char *const *arguments, const char *output);

/* Returns once standard output has so many lines. Fails if the program ends first. */
void command_await_lines(const command_process *process, size_t lines);

void command_signal(const command_process *process, int signal_number);
command_result command_wait(command_process process);

void check_exit(const command_result *result, int status, const char *words, const char *file, int line);

/* The whole lines of standard output, and one of them, from 0, as JSON. */
size_t command_lines(const command_result *result);
const json_t *command_json(const command_result *result, size_t line);

/* Follows keys and indices, as in "ap.Car.3d.R40.1". The first gives NULL where the second fails the test. */
const json_t *json_at(const json_t *value, const char *path);
double json_number_at(const json_t *value, const char *path);

#endif
