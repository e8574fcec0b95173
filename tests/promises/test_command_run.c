/* What must never change: the meaning of a run folder that `train` stored in format 1. Its network is a tiny `lite`,
 * and it has had 40 steps on the frames below. */
#include <stdlib.h>

#include "tests/support/runs.h"

#define STORED "tests/promises/0.1.0/command-run/"

/* Ground and a car. Every value is exact in binary, so the scan is the same everywhere. */
static vn_path write_scan(const char *name, float shift)
{
    vn_point points[400];
    for (size_t i = 0; i < VN_COUNT(points); i++) {
        const float u = (float)(i * 37 % 128) / 128;
        const float v = (float)(i * 59 % 251) / 256;
        points[i] = i % 4 ? (vn_point){16 * u, 16 * v - 8, -1.75F, 0.25F}
                          : (vn_point){6.5F + shift + 4 * u, 0.625F + 1.75F * v, (float)(i % 7) / 4 - 1.75F, 0.75F};
    }
    return scratch_file(name, points, sizeof points);
}

static vn_path write_data(void)
{
    write_scan("data/points/a.bin", 0);
    write_scan("data/points/b.bin", 1);
    scratch_text("data/labels/a.txt", "8.5 1.5 -1 4 1.75 1.5 0.125 Car\n");
    scratch_text("data/labels/b.txt", "9.5 1.5 -1 4 1.75 1.5 0.125 Car\n");
    scratch_text("data/ImageSets/train.txt", "a\n");
    scratch_text("data/ImageSets/val.txt", "b\n");
    return scratch_path("data");
}

static void copy_stored(const char *name)
{
    vn_error error;
    vn_path path;
    vn_bytes bytes;
    assert_ok(vn_path_format(&path, &error, STORED "%s", name));
    assert_ok(vn_file_load(path.text, VN_MIB, &bytes, &error));
    assert_ok(vn_folder_make(run_path("run").text, &error));
    assert_ok(vn_file_save(run_file("run", name).text, bytes.data, bytes.size, &error));
    free(bytes.data);
}

TEST(the_stored_model_finds_the_same_box)
{
    const vn_path scan = write_scan("scan.bin", 1);
    const char *model = STORED "best.safetensors";
    const command_result result = voxelnet("detect", scan.text, "--model", model, "--json");
    assert_exits(&result, 0, "");

    const json_t *line = command_json(&result, 0);
    const vn_box box = box_at(line, 0);
    const float now[] = {box.x, box.y, box.z, box.length, box.width, box.height, box.yaw};
    const double then[] = {8.701381, 1.352097, -0.987237, 3.980887, 1.741642, 1.511323, 0.124055};
    for (size_t i = 0; i < VN_COUNT(now); i++)
        assert_near(now[i], then[i], 1e-4);
    assert_near(json_number_at(line, "boxes.0.score"), 0.950417, 1e-4);
}

TEST(the_stored_run_resumes_to_the_same_losses_and_remembers_its_best_score)
{
    const char *names[] = {"checkpoint.safetensors", "model.safetensors", "best.safetensors", "log.csv"};
    for (size_t i = 0; i < VN_COUNT(names); i++)
        copy_stored(names[i]);
    const vn_run_state stored = saved_state("run");
    assert_int_equal(stored.best_step, 40);

    const command_result result = voxelnet("train", write_data().text, "-o", run_path("run").text, "--resume",
                                           "--steps", "42", "--memory", "1G", "--threads", "1", "--json");
    assert_exits(&result, 0, "resuming after step 40");
    assert_near(json_number_at(command_json(&result, 0), "loss"), 0.197653, 1e-4);
    assert_near(json_number_at(command_json(&result, 1), "loss"), 0.161751, 1e-4);
    assert_true(saved_state("run").val_data == stored.val_data);
    assert_true(saved_state("run").log_bytes > stored.log_bytes);

    const vn_bytes log = load_file(run_file("run", "log.csv"));
    size_t commas = 0;
    for (size_t i = 0; i < log.size; i++)
        commas += log.data[i] == ',';
    assert_int_equal(commas, 9 * (1 + 42));
    free(log.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_model_finds_the_same_box),
        cmocka_unit_test(the_stored_run_resumes_to_the_same_losses_and_remembers_its_best_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
