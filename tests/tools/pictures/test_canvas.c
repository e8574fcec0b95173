/* Lettering, charts and PNG files. */
#include <math.h>
#include <string.h>

#include "core/random.h"
#include "tests/support/faults.h"
#include "tests/support/pictures.h"
#include "tests/support/runs.h"
#include "tools/pictures/chart.h"

static const vn_area whole = {0, 0, 400, 300};

static vn_path saved(vn_canvas *canvas, const char *name)
{
    vn_error error;
    const vn_path png = scratch_path("%s", name);
    assert_ok(vn_canvas_save(canvas, png.text, &error));
    vn_canvas_close(canvas);
    return png;
}

static vn_path written(const char *name, vn_font font, const char *text)
{
    vn_canvas canvas = vn_canvas_open(400, 300, font);
    vn_canvas_write(&canvas, (vn_type){.size = 14, .colour = VN_INK, .room = 200}, (vn_spot){100, 150}, text);
    return saved(&canvas, name);
}

TEST(controls_and_bytes_that_are_not_utf8_are_spelled_out)
{
    assert_true(same_bytes(written("a.png", VN_SYSTEM_FONT, "caf\xe9\n%s"),
                           written("b.png", VN_SYSTEM_FONT, "caf\\xe9\\x0a%s")));
    assert_false(
        same_bytes(written("a.png", VN_SYSTEM_FONT, "caf\xc3\xa9"), written("b.png", VN_SYSTEM_FONT, "caf\\xc3\\xa9")));
}

TEST(any_text_shows_and_stays_in_its_room)
{
    static const char *const pieces[] = {"W",    "\xc3\xa9", "\xe8\xbb\x8a", "\xf0\x9f\x9a\x97",
                                         "\t",   "%n",       "\xef\xbf\xbf", "\xed\xa0\x80",
                                         "\x80", "\xff"};
    for (size_t round = 0; round < 20; round++) {
        vn_random random = vn_random_stream(1, "text", round);
        char text[2048] = "W";
        for (size_t i = 0, length = 1; i < round * round; i++)
            length += (size_t)sprintf(text + length, "%s", pieces[vn_random_below(&random, 1 + round / 2)]);

        const patch ink = marks_in(written("a.png", round % 2 ? VN_SYSTEM_FONT : VN_BUILT_IN_FONT, text), whole);
        assert_true(ink.count > 10);
        assert_true(ink.bounds.left >= 99 && ink.bounds.left + ink.bounds.width <= 301 && ink.bounds.height < 24);
    }
}

TEST(a_curve_lies_where_its_values_do_and_breaks_at_those_with_no_place)
{
    vn_canvas canvas = vn_canvas_open(400, 300, VN_BUILT_IN_FONT);
    const vn_chart chart = {&canvas, {100, 20, 200, 200}, {0, 10, .title = "x"}, {1, 1e4, "y", .logarithmic = true}};
    const vn_spot values[] = {{1, 10}, {3, 10}, {4, NAN}, {5, 0}, {7, 1000}, {1e300, 1000}};
    vn_chart_draw_axes(&chart);
    vn_chart_draw_curve(&chart, values, VN_COUNT(values), (vn_line){0xff0000, 2, false});

    const vn_path png = saved(&canvas, "chart.png");
    const patch first = patch_in(png, (vn_area){0, 0, 200, 300}, 0xff0000);
    const patch second = patch_in(png, (vn_area){200, 0, 200, 300}, 0xff0000);
    assert_memory_equal(&first.bounds, (&(vn_area){120, 169, 40, 2}), sizeof(vn_area));
    assert_memory_equal(&second.bounds, (&(vn_area){240, 69, 62, 2}), sizeof(vn_area));
}

static vn_status save_red(void *context, vn_error *error)
{
    vn_canvas canvas = vn_canvas_open(40, 30, VN_BUILT_IN_FONT);
    vn_canvas_fill(&canvas, canvas.area, 0xff0000, 1);
    const vn_status status = vn_canvas_save(&canvas, context, error);
    vn_canvas_close(&canvas);
    return status;
}

/* Only the last write, the folder's sync, comes after the new one has taken its place. */
static void assert_still_the_old_one(void *context)
{
    static bool replaced;
    (void)context;
    assert_false(replaced);
    replaced = picture_area(scratch_path("old.png")).width != 400;
    assert_true(!replaced || patch_of(scratch_path("old.png"), 0xff0000).count == (size_t)40 * 30);
    assert_false(exists(scratch_path("old.png.partial")));
}

TEST(a_failed_write_leaves_the_earlier_picture)
{
    vn_path png = written("old.png", VN_BUILT_IN_FONT, "old");
    assert_true(fail_each(FAULT_WRITE, save_red, assert_still_the_old_one, png.text) > 3);
    assert_int_equal(patch_of(png, 0xff0000).count, 40 * 30);
}

TEST(a_picture_from_elsewhere_is_never_replaced)
{
    vn_error error;
    vn_path photo = scratch_path("photo.png");
    vn_canvas canvas = vn_canvas_open(400, 300, VN_BUILT_IN_FONT);
    assert_int_equal(cairo_surface_write_to_png(cairo_get_target(canvas.pen), photo.text), CAIRO_STATUS_SUCCESS);
    vn_canvas_close(&canvas);

    assert_fails(save_red(photo.text, &error), VN_BAD_INPUT, "is no picture that voxelnet drew");
    assert_fails(save_red(scratch_text("short.png", "x").text, &error), VN_BAD_INPUT, "is there already");
    assert_int_equal(patch_of(photo, VN_PAPER).count, 400 * 300);
}

TEST(a_canvas_that_could_not_be_made_takes_any_drawing_and_fails_on_saving)
{
    vn_error error;
    vn_canvas canvas = vn_canvas_open(1 << 20, 1, VN_SYSTEM_FONT);
    vn_page_draw(&canvas, whole, "title", "remark");
    vn_canvas_dot(&canvas, whole, (vn_spot){20, 20}, VN_INK);
    assert_fails(vn_canvas_save(&canvas, scratch_path("none.png").text, &error), VN_IO_FAILED, "none.png: cannot draw");
    assert_false(exists(scratch_path("none.png")));
    vn_canvas_close(&canvas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_bytes_that_are_not_utf8_are_spelled_out),
        cmocka_unit_test(any_text_shows_and_stays_in_its_room),
        cmocka_unit_test(a_curve_lies_where_its_values_do_and_breaks_at_those_with_no_place),
        cmocka_unit_test(a_failed_write_leaves_the_earlier_picture),
        cmocka_unit_test(a_picture_from_elsewhere_is_never_replaced),
        cmocka_unit_test(a_canvas_that_could_not_be_made_takes_any_drawing_and_fails_on_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
