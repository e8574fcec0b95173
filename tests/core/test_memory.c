#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static const char zeros[10000];

static vn_status allocate_and_free(void *count, vn_error *error)
{
    void *memory = vn_allocate(*(size_t *)count, 4, error);
    if (!memory)
        return VN_NO_MEMORY;
    assert_memory_equal(memory, zeros, *(size_t *)count * 4);
    free(memory);
    return VN_OK;
}

TEST(an_allocation_is_zeroed_may_be_empty_and_may_fail)
{
    assert_int_equal(fail_each(FAULT_ALLOCATION, allocate_and_free, NULL, &(size_t){0}), 1);
    assert_int_equal(fail_each(FAULT_ALLOCATION, allocate_and_free, NULL, &(size_t){100}), 1);
}

static vn_status append_many(void *context, vn_error *error)
{
    (void)context;
    const size_t wanted = 10000;
    size_t *items = NULL;
    size_t capacity = 0;
    size_t count = 0;
    for (; count < wanted; count++) {
        size_t *grown = vn_grow(items, &capacity, count + 1, sizeof *items, error);
        if (!grown)
            break;
        items = grown;
        items[count] = count;
    }

    assert_true(capacity >= count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i], i);
    free(items);
    return count == wanted ? VN_OK : VN_NO_MEMORY;
}

TEST(an_array_grows_in_few_steps_and_keeps_its_items_when_one_fails)
{
    assert_in_range(fail_each(FAULT_ALLOCATION, append_many, NULL, NULL), 2, 20);
}

TEST(a_size_that_overflows_is_refused)
{
    vn_error error;
    size_t capacity = 0;
    assert_null(vn_grow(NULL, &capacity, SIZE_MAX / 8 + 2, 8, &error));
    assert_contains(error.message, "out of memory");
    assert_int_equal(capacity, 0);

    vn_pool pool = {0};
    assert_null(vn_pool_take(&pool, SIZE_MAX / 8 + 2, 8));
    assert_null(vn_pool_take(&pool, SIZE_MAX - 1, 1));
    assert_fails(vn_pool_status(&pool, &error), VN_NO_MEMORY, "out of memory");
}

static vn_status use_pool(void *context, vn_error *error)
{
    (void)context;
    const size_t sizes[] = {3, 0, sizeof zeros};
    vn_pool pool = {0};
    for (size_t i = 0; i < VN_COUNT(sizes); i++) {
        size_t before = pool.bytes;
        char *memory = vn_pool_take(&pool, sizes[i], 1);
        if (!memory)
            continue;
        assert_int_equal(pool.bytes, before + sizes[i]);
        assert_int_equal((uintptr_t)memory % alignof(max_align_t), 0);
        assert_memory_equal(memory, zeros, sizes[i]);

        memset(memory, 7, sizes[i]);
        vn_pool_touch(&pool);
        assert_null(memchr(memory, 0, sizes[i]));
    }

    vn_status status = vn_pool_status(&pool, error);
    vn_pool_free(&pool);
    assert_true(pool.bytes == 0 && !pool.failed);
    return status;
}

TEST(a_pool_gives_aligned_zeros_remembers_a_failure_and_frees_everything)
{
    assert_int_equal(fail_each(FAULT_ALLOCATION, use_pool, NULL, NULL), 3);
}

TEST(a_bump_allocator_aligns_stays_within_its_memory_and_counts_without_any)
{
    alignas(VN_BUMP_ALIGNMENT) char memory[200];
    vn_bump bump = {memory + 1, .size = sizeof memory - 1};
    assert_ptr_equal(vn_bump_take(&bump, 65), memory + 64);
    assert_null(vn_bump_take(&bump, 9));
    assert_null(vn_bump_take(&bump, SIZE_MAX));
    assert_ptr_equal(vn_bump_take(&bump, 8), memory + 192);
    assert_null(vn_bump_take(&bump, 0));

    vn_bump counter = {0};
    assert_null(vn_bump_take(&counter, 65));
    assert_int_equal(counter.used, 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allocation_is_zeroed_may_be_empty_and_may_fail),
        cmocka_unit_test(an_array_grows_in_few_steps_and_keeps_its_items_when_one_fails),
        cmocka_unit_test(a_size_that_overflows_is_refused),
        cmocka_unit_test(a_bump_allocator_aligns_stays_within_its_memory_and_counts_without_any),
        cmocka_unit_test(a_pool_gives_aligned_zeros_remembers_a_failure_and_frees_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
