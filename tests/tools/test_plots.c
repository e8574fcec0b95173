/* The pictures that the commands draw. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/pictures.h"
#include "tests/support/runs.h"
#include "tools/pictures/gallery.h"

#define FEW_BOXES "{\"suppression\": {\"min_score\": 0, \"max_boxes\": 3}}"
#define with_model(command, ...) \
    voxelnet(command, "--model", toy_model_file(FEW_BOXES).text, "--threads", "1", __VA_ARGS__)

static const vn_area title = {0, 10, 400, 36};

static vn_area tile(size_t index)
{
    const size_t row = index / 2;
    return (vn_area){960 * (double)(index % 2), 640 * (double)row, 960, 560};
}

static size_t car_pixels(vn_path png, vn_area within)
{
    return patch_in(png, within, vn_series_colour(0)).count;
}

TEST(detect_draws_a_scan_with_its_labels_and_prints_the_same_boxes)
{
    const vn_area plot = {76, 52, 1344, 762};
    put_toy_set("one", TOY_KITTI, 1, 0);
    const vn_path scan = scratch_path("one/training/velodyne/000000.bin");
    const vn_path calib = scratch_path("one/training/calib/000000.txt");
    const vn_path labels = scratch_path("one/training/label_2/000000.txt");
    const vn_path png = scratch_path("view.PNG");

    command_result result =
        with_model("detect", scan.text, "--calib", calib.text, "--min-score", "1", "--plot", png.text);
    assert_exits(&result, 0, "");
    const size_t without_boxes = marks_in(png, plot).count;

    const command_result plain = with_model("detect", scan.text, "--calib", calib.text, "--json");
    result = with_model("detect", scan.text, "--calib", calib.text, "--json", "--plot", png.text);
    assert_exits(&result, 0, "view.PNG: a picture of 1 frame\n");
    assert_true(json_equal(json_at(command_json(&plain, 0), "boxes"), json_at(command_json(&result, 0), "boxes")));
    const size_t unlabelled = marks_in(png, plot).count;
    assert_true(unlabelled != without_boxes);

    result = with_model("detect", scan.text, "--calib", calib.text, "--labels", labels.text, "--plot", png.text);
    assert_exits(&result, 0, "");
    assert_true(marks_in(png, plot).count > unlabelled + 500);

    result = with_model("detect", scan.text, "--labels", labels.text, "--plot", png.text);
    assert_exits(&result, 1, "need --calib");
    result = with_model("detect", scan.text, "--labels", labels.text);
    assert_exits(&result, 2, "--labels is for --plot");
}

TEST(several_frames_share_one_picture_or_have_one_each_in_a_folder)
{
    const vn_path png = scratch_path("sheet.png");
    command_result result = with_model("detect", put_toy_set("many", TOY_OPENPCDET, 7, 0).text, "--plot", png.text);
    assert_exits(&result, 0, "a picture of 6 of the 7 frames");
    for (size_t i = 0; i < VN_SHEET_FRAMES; i++)
        assert_true(marks_in(png, tile(i)).count > 2000);

    const vn_path odd = put_scan("caf\xe9 %s\n.bin", toy_street(0, 600));
    result = with_model("detect", odd.text, scratch_text("empty.bin", "").text, "--plot", scratch_path("each").text);
    assert_exits(&result, 0, "pictures of 2 frames");
    assert_true(marks_in(scratch_path("each/caf\xe9 %%s\n.png"), title).count > 200);
    assert_true(marks_in(scratch_path("each/empty.png"), title).count > 200);

    result = with_model("detect", odd.text, odd.text, "--plot", scratch_path("each").text);
    assert_exits(&result, 2, "would have the same picture");
}

TEST(the_frames_of_a_sheet_are_spread_over_the_set)
{
    for (size_t total = 1; total < 100; total++) {
        vn_error error;
        vn_gallery gallery;
        assert_ok(vn_gallery_open(&gallery, scratch_path("new.png").text, &(vn_setting){.range = NULL}, total, &error));
        for (size_t frame = 0; frame < total; frame++) {
            if (vn_gallery_wants(&gallery, frame))
                assert_int_equal(frame, vn_divide_up(gallery.drawn++ * total, gallery.room));
        }
        assert_int_equal(gallery.drawn, vn_min(total, VN_SHEET_FRAMES));
    }
}

TEST(no_command_draws_over_a_users_file_or_in_another_format)
{
    const vn_path data = put_toy_set("precious", TOY_OPENPCDET, 2, 0);
    const vn_path photo = scratch_text("photos/000000.png", "a camera's image");
    static const char *const commands[] = {"detect", "eval", "check"};
    for (size_t i = 0; i < VN_COUNT(commands); i++) {
        const vn_path targets[] = {
            photo, scratch_path("photos"), scratch_path("view.jpg"), scratch_text("notes", ""), {"-"}};
        for (size_t j = 0; j < VN_COUNT(targets); j++) {
            const command_result result =
                voxelnet(commands[i], data.text, "--model", toy_model_file("{}").text, "--plot", targets[j].text);
            assert_exits(&result, j < 2 ? 1 : 2, j < 2 ? "000000.png: is there already" : "ends in .png");
        }
    }
    assert_true(same_bytes(photo, scratch_text("copy", "a camera's image")));
}

TEST(a_machine_with_no_fonts_still_gets_lettering)
{
    const vn_path png = scratch_path("fontless.png");
    assert_int_equal(setenv("FONTCONFIG_FILE", scratch_text("fonts.conf", "<fontconfig/>").text, 1), 0);
    const command_result result = with_model("detect", put_scan("a.bin", toy_street(0, 600)).text, "--plot", png.text);
    assert_int_equal(unsetenv("FONTCONFIG_FILE"), 0);
    assert_exits(&result, 0, "");
    assert_true(marks_in(png, title).count > 200);
}

TEST(eval_draws_a_curve_that_ends_at_the_recall_reached_and_in_a_folder_the_frames)
{
    const vn_path data = put_toy_set("scored", TOY_OPENPCDET, 2, 0);
    const vn_box car = toy_street(0, 0).cars[0].box;
    char row[256];
    snprintf(row, sizeof row, "%f %f %f %f %f %f %f Car 1\n", car.x, car.y, car.z, car.length, car.width, car.height,
             car.yaw);
    put_file(row, "results/000000.txt");
    put_file("", "results/000001.txt");

    const command_result result =
        voxelnet("eval", data.text, "--results", scratch_path("results").text, "--plot", scratch_path("plots").text);
    assert_exits(&result, 0, "pictures of 2 frames");
    assert_true(car_pixels(scratch_path("plots/000000.png"), (vn_area){0, 0, 1440, 800}) > 100);
    assert_int_equal(car_pixels(scratch_path("plots/000001.png"), (vn_area){0, 0, 1440, 800}), 0);

    const vn_path curves = scratch_path("plots/precision-recall.png");
    const vn_area plot = patch_of(curves, VN_PLOT_PAPER).bounds;
    const vn_area curve = patch_in(curves, (vn_area){0, 0, 1000, plot.top + plot.height}, vn_series_colour(0)).bounds;
    assert_near(curve.width, plot.width / 4, 2);
    assert_near(curve.height, plot.height, 2);
}

TEST(eval_scores_and_draws_kittis_curves_with_no_scans)
{
    const vn_path data = put_toy_set("scanless", TOY_KITTI, 1, 0);
    const vn_path labels = scratch_path("scanless/training/label_2");
    remove_file("scanless/training/velodyne/000000.bin");
    const command_result result =
        voxelnet("eval", data.text, "--results", labels.text, "--plot", scratch_path("few").text);
    assert_exits(&result, 0, "no frame is drawn");

    const vn_path curves = scratch_path("few/precision-recall.png");
    assert_true(patch_in(curves, patch_of(curves, VN_PLOT_PAPER).bounds, vn_series_colour(2)).count > 100);
}

TEST(check_draws_the_frames_of_its_findings_first)
{
    put_toy_set("checked", TOY_OPENPCDET, 20, 0);
    const vn_path data = put_toy_frame("checked", TOY_OPENPCDET, 19, toy_scatter(0, 0, 16));
    const vn_path png = scratch_path("checked.png");
    const command_result result =
        voxelnet("check", data.text, "--config", toy_config_file("{}").text, "--plot", png.text);
    assert_exits(&result, 0, "6 of the 20 frames");
    assert_contains(result.out, "000019");
    for (size_t i = 0; i < VN_SHEET_FRAMES; i++)
        assert_int_equal(car_pixels(png, tile(i)) > 100, i > 0);
}

static vn_status draw_a_frame(void *split, vn_error *error)
{
    vn_gallery gallery;
    VN_TRY(vn_gallery_open(&gallery, scratch_path("faults").text, &(vn_setting){.sensor = VN_KITTI_SENSOR}, 1, error));
    const vn_status status = vn_gallery_add_frame(&gallery, split, 0, NULL, NULL, error);
    vn_gallery_close(&gallery);
    return status;
}

TEST(any_allocation_for_a_frame_may_fail)
{
    vn_error error;
    vn_split *split = NULL;
    assert_ok(select_from(SOURCES(put_toy_set("faulty", TOY_OPENPCDET, 1, 0).text), TRAINING, &split, &error));
    assert_true(fail_each(FAULT_ALLOCATION, draw_a_frame, NULL, split) > 0);
    vn_split_close(split);
}

TEST(drawing_keeps_to_the_least_budget_that_is_accepted)
{
    skip_unless_resident_size_counts();
    const vn_path data = put_toy_set("tight", TOY_OPENPCDET, 6, 0);
    const vn_path targets[] = {scratch_path("tight.png"), scratch_path("tight_plots")};
    for (size_t i = 0; i < 4; i++) {
        command_result result = {.status = 3, .err = "--memory 1M"};
        size_t budget = 0;
        for (size_t tries = 0; result.status == 3 && tries < 3; tries++) {
            budget = number_after(result.err, "--memory ") * VN_MIB;
            result = with_model(i / 2 ? "eval" : "detect", data.text, "--plot", targets[i % 2].text, "--memory",
                                argument_of(budget).text);
        }
        assert_exits(&result, 0, "");
        assert_in_range(result.peak_bytes, 1, budget);
    }
}

static vn_area loss_line(const char *run)
{
    const vn_path png = run_file(run, "loss.png");
    return patch_in(png, patch_of(png, VN_PLOT_PAPER).bounds, VN_INK).bounds;
}

TEST(a_resumed_run_draws_the_curve_of_an_unbroken_one_and_does_so_at_once)
{
    const vn_path data = put_toy_set("curved", TOY_OPENPCDET, 4, 0);
    command_result result = toy_train(data, "{}", "curve", "--steps", "300");
    assert_exits(&result, 0, "");
    assert_true(loss_line("curve").width > 800 && loss_line("curve").height > 40);
    assert_int_equal(rename(run_file("curve", "loss.png").text, scratch_path("first.png").text), 0);

    result = toy_train(data, "{}", "curve", "--resume");
    assert_exits(&result, 0, "");
    assert_true(same_bytes(run_file("curve", "loss.png"), scratch_path("first.png")));

    assert_int_equal(remove(run_file("curve", "loss.png").text), 0);
    const command_process process = toy_train_start(data, "{}", "curve", "--resume", "--steps", "1000000");
    command_await_lines(&process, 2);
    assert_true(loss_line("curve").width > 800);
    command_signal(&process, SIGTERM);
    command_wait(process);
}

TEST(a_run_goes_on_when_its_curve_cannot_be_drawn)
{
    const vn_path mine = scratch_text("runs/blocked/loss.png", "mine");
    const command_result result =
        toy_train(put_toy_set("blocked", TOY_OPENPCDET, 2, 0), "{}", "blocked", "--steps", "3");
    assert_finite_losses(&result, 3);
    assert_contains(result.err, "without its loss curve");
    assert_null(strstr(strstr(result.err, "loss curve") + 1, "loss curve"));
    assert_true(same_bytes(mine, scratch_text("copy", "mine")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detect_draws_a_scan_with_its_labels_and_prints_the_same_boxes),
        cmocka_unit_test(several_frames_share_one_picture_or_have_one_each_in_a_folder),
        cmocka_unit_test(the_frames_of_a_sheet_are_spread_over_the_set),
        cmocka_unit_test(no_command_draws_over_a_users_file_or_in_another_format),
        cmocka_unit_test(a_machine_with_no_fonts_still_gets_lettering),
        cmocka_unit_test(eval_draws_a_curve_that_ends_at_the_recall_reached_and_in_a_folder_the_frames),
        cmocka_unit_test(eval_scores_and_draws_kittis_curves_with_no_scans),
        cmocka_unit_test(check_draws_the_frames_of_its_findings_first),
        cmocka_unit_test(any_allocation_for_a_frame_may_fail),
        cmocka_unit_test(drawing_keeps_to_the_least_budget_that_is_accepted),
        cmocka_unit_test(a_resumed_run_draws_the_curve_of_an_unbroken_one_and_does_so_at_once),
        cmocka_unit_test(a_run_goes_on_when_its_curve_cannot_be_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
