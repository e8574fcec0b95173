#include "core/memory.h"
#include "core/random.h"
#include "core/sites.h"
#include "tests/support/testing.h"

enum {
    SAMPLES = 2,
    DEPTH = 2,
    HEIGHT = 3,
    LINES = SAMPLES * DEPTH * HEIGHT,
    MAX_WIDTH = 200,
    MAX_WORDS = 4,
};

static const size_t widths[] = {1, 5, 63, 64, 65, 127, 128, 129, MAX_WIDTH};

/* Sites with their tables, and the same as plain lists. */
typedef struct {
    vn_sites sites;
    uint32_t line_row[LINES + 1], line_word[LINES];
    vn_site_word words[LINES * MAX_WORDS];
    uint32_t row_of[LINES][MAX_WIDTH];
    size_t line_of[LINES * MAX_WIDTH], x_of[LINES * MAX_WIDTH];
} grid;

/* A line is full, half full, nearly empty or empty. A dense grid has only full ones, and no tables. */
static void draw_grid(grid *g, size_t width, bool dense, vn_random *random)
{
    const size_t one_in[] = {1, 2, 70, SIZE_MAX};
    *g = (grid){.sites = vn_dense_sites(SAMPLES, (size_t[]){DEPTH, HEIGHT, width})};
    uint32_t rows = 0;
    for (size_t line = 0; line < LINES; g->line_row[++line] = rows) {
        size_t rarity = dense ? 1 : one_in[vn_random_below(random, VN_COUNT(one_in))];
        for (size_t x = 0; x < width; x++) {
            vn_site_word *word = &g->words[line * MAX_WORDS + x / 64];
            word->first_row = x % 64 ? word->first_row : rows;
            g->row_of[line][x] = vn_random_below(random, rarity) ? VN_NONE : rows;
            if (g->row_of[line][x] == VN_NONE)
                continue;
            word->active |= (uint64_t)1 << (x % 64);
            g->line_of[rows] = line;
            g->x_of[rows++] = x;
        }
        g->line_word[line] = rows > g->line_row[line] ? (uint32_t)(line * MAX_WORDS) : VN_NONE;
    }

    if (!dense)
        g->sites = (vn_sites){SAMPLES, {DEPTH, HEIGHT, width}, rows, g->line_row, g->line_word, .words = g->words};
    assert_int_equal(g->sites.rows, rows);
}

TEST(a_walk_visits_any_range_of_rows_with_their_coordinates)
{
    static grid g;
    vn_random random = vn_random_stream(1, "walks", 0);
    for (size_t round = 0; round < 500; round++) {
        draw_grid(&g, widths[round % VN_COUNT(widths)], round % 4 == 0, &random);
        size_t end = round % 5 ? vn_random_below(&random, g.sites.rows + 1) : g.sites.rows;
        size_t row = vn_random_below(&random, end + 1);

        for (vn_walk walk = vn_walk_over(&g.sites, row, end); vn_walk_next(&walk); row++) {
            size_t line = g.line_of[row];
            const size_t at[] = {line / HEIGHT % DEPTH, line % HEIGHT, g.x_of[row]};
            assert_int_equal(walk.row, row);
            assert_int_equal(walk.line, line);
            assert_int_equal(walk.sample, line / HEIGHT / DEPTH);
            assert_memory_equal(walk.at, at, sizeof at);
        }
        assert_int_equal(row, end);
    }
}

TEST(a_site_gives_its_row)
{
    static grid g;
    vn_random random = vn_random_stream(1, "rows", 0);
    for (size_t round = 0; round < 100; round++) {
        draw_grid(&g, widths[round % VN_COUNT(widths)], round % 4 == 0, &random);
        for (size_t line = 0; line < LINES; line++) {
            assert_int_equal(vn_line_is_empty(&g.sites, line), g.line_row[line] == g.line_row[line + 1]);
            if (vn_line_is_empty(&g.sites, line))
                continue;
            for (size_t x = 0; x < g.sites.extent[VN_X]; x++)
                assert_int_equal(vn_row_at(&g.sites, line, x), g.row_of[line][x]);
        }
    }
}

TEST(a_background_row_stands_for_the_sites_of_its_regions)
{
    uint32_t z[] = {0, 1};
    uint32_t y[] = {0, 1, 1, 1, 2};
    uint32_t x[] = {0, 1, 0, 1, 0, 1, 0};
    vn_regions regions = {.grid = vn_dense_sites(1, (size_t[]){2, 3, 2}),
                          .region_of = {z, y, x},
                          .first_member = {(uint32_t[]){0, 1, 2}, (uint32_t[]){0, 1, 4, 5}, (uint32_t[]){0, 4, 7}}};

    size_t sizes[12] = {0};
    for (size_t site = 0; site < 2 * 5 * 7; site++)
        sizes[vn_region_at(&regions, (size_t[]){site / 35, site / 7 % 5, site % 7})]++;
    for (size_t row = 0; row < VN_COUNT(sizes); row++)
        assert_int_equal(vn_region_size(&regions, row), sizes[row]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_visits_any_range_of_rows_with_their_coordinates),
        cmocka_unit_test(a_site_gives_its_row),
        cmocka_unit_test(a_background_row_stands_for_the_sites_of_its_regions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
