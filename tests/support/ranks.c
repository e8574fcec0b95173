#include "tests/support/ranks.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/testing.h"

typedef struct {
    enum {
        SUM_F32,
        SUM_F64,
        MAXIMUM,
        BROADCAST,
        LEAVE
    } kind;
    void *data;
    size_t bytes, sender;
} call;

typedef struct {
    pthread_barrier_t barrier;
    call calls[MOST_RANKS];
    void (*work)(const vn_ranks *ranks, void *context);
    void *context;
} meeting;

typedef struct {
    vn_ranks ranks;
    meeting *all;
} member;

static void fold(const call *into, const call *from)
{
    for (size_t i = 0; into->kind == SUM_F32 && i < into->bytes / sizeof(float); i++)
        ((float *)into->data)[i] += ((const float *)from->data)[i];
    for (size_t i = 0; into->kind == SUM_F64 && i < into->bytes / sizeof(double); i++)
        ((double *)into->data)[i] += ((const double *)from->data)[i];
    if (into->kind == MAXIMUM)
        *(double *)into->data = fmax(*(double *)into->data, *(const double *)from->data);
}

static void serve(const call *calls, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (calls[i].kind != calls->kind || calls[i].bytes != calls->bytes || calls[i].sender != calls->sender) {
            fprintf(stderr, "rank %zu makes call %d with %zu bytes, and rank 0 call %d with %zu\n", i,
                    (int)calls[i].kind, calls[i].bytes, (int)calls->kind, calls->bytes);
            abort();
        }
        fold(calls, &calls[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (i != calls->sender && calls->bytes)
            memcpy(calls[i].data, calls[calls->sender].data, calls->bytes);
}

static void meet(const member *self, call own)
{
    self->all->calls[self->ranks.rank] = own;
    pthread_barrier_wait(&self->all->barrier);
    if (self->ranks.rank == 0)
        serve(self->all->calls, self->ranks.count);
    pthread_barrier_wait(&self->all->barrier);
}

static void sum(void *context, void *values, size_t count, vn_element element)
{
    meet(context, (call){element == VN_F64 ? SUM_F64 : SUM_F32, values, count * vn_element_size(element), 0});
}

static double maximum(void *context, double value)
{
    meet(context, (call){MAXIMUM, &value, sizeof value, 0});
    return value;
}

static void broadcast(void *context, size_t sender, void *data, size_t bytes)
{
    meet(context, (call){BROADCAST, data, bytes, sender});
}

static void *take_part(void *context)
{
    const member *self = context;
    self->all->work(&self->ranks, self->all->context);
    meet(self, (call){.kind = LEAVE});
    return NULL;
}

void on_ranks(size_t count, void (*work)(const vn_ranks *ranks, void *context), void *context)
{
    meeting all = {.work = work, .context = context};
    member members[MOST_RANKS];
    pthread_t threads[MOST_RANKS];
    assert_in_range(count, 1, MOST_RANKS);
    assert_int_equal(pthread_barrier_init(&all.barrier, NULL, (unsigned)count), 0);

    for (size_t i = 0; i < count; i++) {
        members[i] = (member){{i, count, "", sum, maximum, broadcast, &members[i]}, &all};
        snprintf(members[i].ranks.name, sizeof members[i].ranks.name, "rank %zu", i);
        assert_int_equal(pthread_create(&threads[i], NULL, take_part, &members[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    pthread_barrier_destroy(&all.barrier);
}
