/* Each thread of a team is dealt a run of the tasks, so that from layer to layer it finds its rows in its own cache.
 * One that has finished its run takes from the ends of the others'. So the leader waits only for tasks that have begun,
 * and never for a worker that is late. */
#include "core/threads.h"

#include <errno.h>
#include <fenv.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "core/clock.h"

enum {
    STACK_BYTES = 1 << 20,
    CACHE_LINE = 64,
    MOST_BUNDLES = 4096, /* more tasks than this are taken several at a time */
};

/* Waking a thread takes tens of microseconds, so one waits this many seconds before it sleeps. */
static const double patience = 200e-6;

/* Bundles that nobody has taken. A worker may read this in one call and change it in the next, so it also says who
 * may take them. */
typedef struct {
    uint16_t begin, end;
    uint32_t threads;
} run;

typedef struct {
    _Alignas(CACHE_LINE) _Atomic run own;
    _Alignas(CACHE_LINE) atomic_size_t rings;
    atomic_bool asleep;
    sem_t bell;
    pthread_t thread;
    struct team *team;
} member;

typedef struct {
    vn_work *work;
    const void *job;
    size_t count, bundles;
    fenv_t arithmetic; /* the leader's. A host may change it at any time, as PyTorch's set_flush_denormal does */
} call;

typedef struct team {
    call call; /* which may be read only with one of its bundles in hand */
    atomic_size_t unfinished;
    atomic_bool disbanded;
    size_t size;
    member members[VN_MAX_THREADS]; /* the leader first */
} team;

static _Thread_local team *led;
static _Thread_local int failure; /* to start a worker, as an errno */

static void ring(member *whom)
{
    whom->rings++;
    if (atomic_exchange(&whom->asleep, false))
        sem_post(&whom->bell);
}

/* Returns when there have been more rings than `heard`, and says how many. */
static size_t wait_for_ring(member *self, size_t heard)
{
    for (double end = vn_now() + patience; self->rings == heard && vn_now() < end;)
        sched_yield();

    while (self->rings == heard) {
        self->asleep = true;
        if (self->rings == heard || !atomic_exchange(&self->asleep, false))
            while (sem_wait(&self->bell) != 0)
                continue;
    }
    return self->rings;
}

static bool take_bundle(member *from, size_t thread, size_t *bundle)
{
    const bool is_own = from == &from->team->members[thread];
    for (run left = from->own; left.begin < left.end && thread < left.threads;) {
        run rest = left;
        *bundle = is_own ? rest.begin++ : --rest.end;
        if (atomic_compare_exchange_weak(&from->own, &left, rest))
            return true;
    }
    return false;
}

static void do_tasks(const call *whole, vn_span tasks, size_t thread)
{
    for (size_t index = tasks.begin; index < tasks.end; index++)
        whole->work(whole->job, (vn_task){index, whole->count, thread});
}

/* Says whether it was this thread that finished the call. */
static bool take_part(team *crew, size_t thread)
{
    const run own = crew->members[thread].own;
    size_t done = 0;
    for (size_t i = 0, bundle = 0; i < own.threads; i++) {
        for (; take_bundle(&crew->members[(thread + i) % own.threads], thread, &bundle); done++) {
            if (thread > 0 && done == 0)
                fesetenv(&crew->call.arithmetic);
            do_tasks(&crew->call, vn_part_of(crew->call.count, bundle, crew->call.bundles), thread);
        }
    }
    return done > 0 && atomic_fetch_sub(&crew->unfinished, done) == done;
}

static void *serve(void *argument)
{
    member *self = argument;
    team *crew = self->team;
    for (size_t heard = wait_for_ring(self, 0); !crew->disbanded; heard = wait_for_ring(self, heard))
        if (take_part(crew, (size_t)(self - crew->members)))
            ring(&crew->members[0]);
    return NULL;
}

int vn_start_thread(pthread_t *thread, size_t stack_bytes, void *(*start)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);

    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(thread, &attributes, start, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return result;
}

/* Workers do not survive a fork, so the child starts a new team. */
static void forget_team(void)
{
    if (led)
        munmap(led, sizeof *led);
    led = NULL;
}

static void disband(void *unused)
{
    (void)unused;
    for (size_t i = 1; led && i < led->size; i++) {
        led->disbanded = true;
        ring(&led->members[i]);
        pthread_join(led->members[i].thread, NULL);
    }
    forget_team();
}

static pthread_key_t at_thread_exit;
static int key_failure;

static void watch_threads_and_forks(void)
{
    key_failure = pthread_key_create(&at_thread_exit, disband);
    if (!key_failure)
        key_failure = pthread_atfork(NULL, NULL, forget_team);
}

/* A team is mapped, as its stacks are, so that a detector never calls malloc. Returns an errno. */
static int found_team(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_threads_and_forks);
    if (key_failure)
        return key_failure;

    team *crew = mmap(NULL, sizeof *crew, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (crew == MAP_FAILED)
        return errno;
    led = crew;
    return pthread_setspecific(at_thread_exit, crew);
}

/* Returns how many of the threads there are. */
static size_t recruit(size_t threads)
{
    if (!led && !failure)
        failure = found_team();

    while (led && !failure && led->size < threads) {
        member *next = &led->members[led->size];
        next->team = led;
        sem_init(&next->bell, 0, 0);
        failure = led->size > 0 ? vn_start_thread(&next->thread, STACK_BYTES, serve, next) : 0;
        led->size += !failure;
    }
    return led ? vn_min(led->size, threads) : 1;
}

void vn_parallel(size_t threads, size_t count, vn_work *work, const void *job)
{
    const call whole = {work, job, count, .bundles = vn_min(count, MOST_BUNDLES)};
    if (vn_min(threads, count) <= 1 || (threads = recruit(vn_min(threads, count))) <= 1) {
        do_tasks(&whole, (vn_span){0, count}, 0);
        return;
    }

    team *crew = led;
    member *leader = &crew->members[0];
    const size_t heard = leader->rings;
    crew->call = whole;
    fegetenv(&crew->call.arithmetic);
    crew->unfinished = whole.bundles;
    for (size_t i = 0; i < threads; i++) {
        const vn_span dealt = vn_part_of(whole.bundles, i, threads);
        crew->members[i].own = (run){(uint16_t)dealt.begin, (uint16_t)dealt.end, (uint32_t)threads};
    }
    for (size_t i = 1; i < threads; i++)
        ring(&crew->members[i]);

    if (!take_part(crew, 0))
        wait_for_ring(leader, heard);
}

vn_status vn_team_status(vn_error *error)
{
    const int cause = failure;
    failure = 0;
    if (cause)
        return VN_FAIL(error, VN_NO_MEMORY, "cannot start thread %zu, for want of memory or processes (%s); use fewer",
                       led ? led->size + 1 : 2, strerror(cause));
    return VN_OK;
}

vn_status vn_check_threads(size_t threads, vn_error *error)
{
    if (threads > VN_MAX_THREADS)
        return VN_FAIL(error, VN_BAD_INPUT, "threads must be at most %d", VN_MAX_THREADS);
    return VN_OK;
}
