#include <fenv.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/random.h"
#include "core/threads.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

enum {
    MOST_TASKS = 10000,
    MOST_THREADS = 9,
};

typedef struct {
    size_t threads, count;
    unsigned char done[MOST_TASKS];
    atomic_bool in_use[MOST_THREADS];
    atomic_bool wrong;
} tally;

static void note(const void *job, vn_task task)
{
    tally *seen = *(tally *const *)job;
    if (task.thread >= seen->threads || task.count != seen->count ||
        atomic_exchange(&seen->in_use[task.thread], true)) {
        seen->wrong = true;
        return;
    }
    seen->done[task.index]++;
    seen->in_use[task.thread] = false;
}

static bool does_each_task_once(size_t threads, size_t count)
{
    tally seen = {threads, .count = count};
    vn_parallel(threads, count, note, &(tally *){&seen});
    for (size_t i = 0; i < MOST_TASKS; i++)
        seen.wrong |= seen.done[i] != (i < count);
    return !seen.wrong;
}

TEST(each_task_is_done_once_on_a_thread_of_its_call)
{
    vn_random random = vn_random_stream(1, "tasks", 0);
    for (size_t round = 0; round < 1000; round++)
        assert_true(does_each_task_once(1 + vn_random_below(&random, MOST_THREADS),
                                        vn_random_below(&random, round % 50 ? 40 : MOST_TASKS)));
}

typedef struct {
    pthread_barrier_t both;
    pthread_t threads[2];
} meeting;

static void meet(const void *job, vn_task task)
{
    meeting *place = *(meeting *const *)job;
    place->threads[task.thread] = pthread_self();
    pthread_barrier_wait(&place->both);
}

/* It returns only if two tasks run at the same time. */
static pthread_t find_worker(vn_work *work)
{
    meeting place;
    pthread_barrier_init(&place.both, NULL, 2);
    vn_parallel(2, 2, work, &(meeting *){&place});
    pthread_barrier_destroy(&place.both);
    return place.threads[1];
}

TEST(a_worker_that_has_gone_to_sleep_takes_part_again)
{
    const pthread_t worker = find_worker(meet);
    usleep(20000);
    assert_true(pthread_equal(find_worker(meet), worker));
    assert_false(pthread_equal(pthread_self(), worker));
}

static int rounding[2];

static void note_rounding_and_meet(const void *job, vn_task task)
{
    rounding[task.thread] = fegetround();
    meet(job, task);
}

TEST(a_worker_rounds_as_its_leader_does_at_each_call)
{
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TONEAREST};
    for (size_t i = 0; i < VN_COUNT(modes); i++) {
        fesetround(modes[i]);
        find_worker(note_rounding_and_meet);
        fesetround(FE_TONEAREST);
        assert_int_equal(rounding[1], modes[i]);
    }
}

static sem_t held;
static atomic_bool released;

static void hold_thread(int number)
{
    (void)number;
    sem_post(&held);
    while (!released)
        poll(NULL, 0, 1);
}

static void accept_signals_and_meet(const void *job, vn_task task)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_UNBLOCK, &all, NULL);
    meet(job, task);
}

TEST(a_worker_that_is_not_running_holds_up_nothing)
{
    sem_init(&held, 0, 0);
    signal(SIGUSR1, hold_thread);
    pthread_kill(find_worker(accept_signals_and_meet), SIGUSR1);
    sem_wait(&held);

    const bool done = does_each_task_once(2, 100);
    released = true;
    assert_true(done);
}

static vn_status lead_four(void *context, vn_error *error)
{
    bool *done = context;
    *done &= does_each_task_once(4, 100);
    const vn_status status = vn_team_status(error);
    *done &= vn_team_status(&(vn_error){""}) == VN_OK && does_each_task_once(4, 100);
    return status;
}

TEST(a_worker_that_cannot_start_gives_a_status_and_the_others_do_its_tasks)
{
    bool done = true;
    assert_true(fail_each_thread(lead_four, &done) >= 4);
    assert_true(done);
}

TEST(a_forked_child_has_workers_of_its_own)
{
    const char *emulator = getenv("EMULATOR");
    if (emulator && *emulator) {
        print_message("neither qemu nor ThreadSanitizer can start a thread in such a child\n");
        skip();
    }

    find_worker(meet);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        find_worker(meet);
        _exit(does_each_task_once(3, 100) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_is_done_once_on_a_thread_of_its_call),
        cmocka_unit_test(a_worker_that_has_gone_to_sleep_takes_part_again),
        cmocka_unit_test(a_worker_rounds_as_its_leader_does_at_each_call),
        cmocka_unit_test(a_worker_that_is_not_running_holds_up_nothing),
        cmocka_unit_test(a_worker_that_cannot_start_gives_a_status_and_the_others_do_its_tasks),
        cmocka_unit_test(a_forked_child_has_workers_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
