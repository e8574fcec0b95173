/* Stands in for cmocka in `make gpu-check`, which installs nothing. The first failure ends the program. */
#ifndef VN_TESTS_BARE_CMOCKA_H
#define VN_TESTS_BARE_CMOCKA_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

#define cmocka_unit_test(test) ((struct CMUnitTest){#test, test})
#define print_message(...) printf(__VA_ARGS__)
#define print_error(...) printf(__VA_ARGS__)
#define _fail(file, line) (printf("%s:%d: FAILED\n", file, line), exit(EXIT_FAILURE))
#define fail_msg(...) (printf(__VA_ARGS__), puts(""), _fail(__FILE__, __LINE__))
#define skip() fail_msg("nothing may be skipped here")

#define assert_true(holds) ((holds) ? (void)0 : fail_msg("%s", #holds))
#define assert_false(holds) assert_true(!(holds))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_in_range(value, least, most) check_range(value, least, most, __FILE__, __LINE__)

static inline void check_range(uintmax_t value, uintmax_t least, uintmax_t most, const char *file, int line)
{
    if (value < least || value > most) {
        printf("%ju is not from %ju to %ju\n", value, least, most);
        _fail(file, line);
    }
}

static inline int _cmocka_run_group_tests(const char *group, const struct CMUnitTest *tests, size_t count,
                                          int (*set_up)(void **state), int (*tear_down)(void **state))
{
    void *state = NULL;
    assert_true(!set_up || set_up(&state) == 0);
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        printf("  %s\n", test->name);
        fflush(stdout);
        test->run(&state);
    }
    assert_true(!tear_down || tear_down(&state) == 0);
    printf("%zu tests passed on %s.\n", count, group);
    return 0;
}

#endif
