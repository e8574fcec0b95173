/* The optimal assignment, held to trying every one. */
#include <math.h>

#include "core/random.h"
#include "tests/support/testing.h"
#include "voxelnet/detect/matching.h"

enum {
    MOST = 7
};

static double least_total(const vn_shortlist *rows, size_t count, unsigned taken)
{
    if (count == 0)
        return 0;

    double least = least_total(rows + 1, count - 1, taken);
    for (const vn_choice *choice = rows->choices; choice < rows->choices + rows->count; choice++)
        if (!(taken & 1U << choice->index))
            least = fmin(least, choice->cost + least_total(rows + 1, count - 1, taken | 1U << choice->index));
    return least;
}

static double cost_of(const vn_shortlist *row, size_t column)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->choices[i].index == column)
            return row->choices[i].cost;
    return INFINITY;
}

TEST(the_total_cost_is_the_least_of_all_assignments)
{
    vn_pool pool = {0};
    vn_matching matching = vn_matching_take(&pool, MOST);
    for (uint64_t seed = 0; seed < 3000; seed++) {
        vn_random random = vn_random_stream(seed, "matching", 0);
        size_t rows = vn_random_below(&random, MOST + 1);
        size_t columns = vn_random_below(&random, MOST + 1);
        double density = vn_random_uniform(&random, 0.2, 1.2);
        for (size_t row = 0; row < rows; row++) {
            matching.rows[row].count = 0;
            for (size_t column = 0; column < columns; column++) {
                double cost = vn_random_uniform(&random, -5, 1);
                if (vn_random_uniform(&random, 0, 1) < density)
                    vn_shortlist_offer(&matching.rows[row], column, seed % 2 ? cost : round(cost)); /* with ties */
            }
        }

        vn_matching_solve(&matching, rows, columns);
        double total = 0;
        for (size_t row = 0; row < rows; row++) {
            if (matching.column_of[row] != VN_UNMATCHED) {
                assert_int_equal(matching.row_of[matching.column_of[row]], row);
                total += cost_of(&matching.rows[row], matching.column_of[row]);
            }
        }
        for (size_t column = 0; column < columns; column++)
            assert_true(matching.row_of[column] == VN_UNMATCHED ||
                        matching.column_of[matching.row_of[column]] == column);
        assert_near(total, least_total(matching.rows, rows, 0), 1e-9);
    }
    vn_pool_free(&pool);
}

TEST(a_shortlist_keeps_the_cheapest_in_order)
{
    vn_shortlist list = {0};
    for (size_t i = 0; i < 101; i++)
        vn_shortlist_offer(&list, i * 37 % 101, (double)(i * 37 % 101));

    assert_int_equal(list.count, VN_SHORTLIST_SIZE);
    for (size_t i = 0; i < list.count; i++)
        assert_int_equal(list.choices[i].index, i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_total_cost_is_the_least_of_all_assignments),
        cmocka_unit_test(a_shortlist_keeps_the_cheapest_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
