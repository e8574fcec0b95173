/* A point's features after its intensity, from files through training to detection. */
#include <math.h>
#include <stdio.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

#define WITH_EXTRAS(encoder) "{" EAGER ", \"extra_features\": \"age,glow\", \"encoder\": {\"kind\": \"" encoder "\"}}"

enum {
    FRAMES = 4,
    POINTS = 600
};

/* A PCD has its fields in another order, and one more. Only the cars glow, by `glow`. */
static vn_path put_cloud(const char *root, size_t frame, bool as_pcd, float glow)
{
    const toy_scene scene = toy_street(frame, POINTS);
    const vn_path path = scratch_path("%s/points/%zu.%s", root, frame, as_pcd ? "pcd" : "bin");
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    if (as_pcd)
        fprintf(file,
                "VERSION 0.7\nFIELDS Glow x y z ring age intensity\nSIZE 4 4 4 4 2 1 4\nTYPE F F F F U U F\n"
                "COUNT 1 1 1 1 1 1 1\nWIDTH %d\nHEIGHT 1\nPOINTS %d\nDATA ascii\n",
                POINTS, POINTS);

    for (size_t i = 0; i < POINTS; i++) {
        const vn_point *p = &scene.points[i];
        const float row[] = {p->x, p->y, p->z, p->intensity, (float)(i % 3), p->intensity > 0.4 ? glow : 0};
        if (as_pcd)
            fprintf(file, "%.9g %.9g %.9g %.9g 7 %zu %.9g\n", row[5], p->x, p->y, p->z, i % 3, p->intensity);
        else
            assert_int_equal(fwrite(row, sizeof row, 1, file), 1);
    }
    assert_int_equal(fclose(file), 0);

    char labels[256];
    const vn_box *car = &scene.cars[0].box;
    snprintf(labels, sizeof labels, "%f %f %f 4 1.7 1.5 %f Car\n", car->x, car->y, car->z, car->yaw);
    put_file(labels, "%s/labels/%zu.txt", root, frame);
    return path;
}

static vn_path put_set(const char *root, bool as_pcd, float glow)
{
    for (size_t frame = 0; frame < FRAMES; frame++)
        put_cloud(root, frame, as_pcd, glow);
    put_file("3\n", "%s/ImageSets/val.txt", root);
    return scratch_path("%s", root);
}

TEST(a_pcds_fields_and_a_bins_columns_train_alike_and_the_loss_depends_on_them)
{
    const vn_path pcd = put_set("pcd", true, 2);
    const vn_path bin = put_set("bin", false, 2);
    const vn_path dull = put_set("dull", false, 0);
    const char *const networks[][4] = {{WITH_EXTRAS("learned"), "a1", "a2", "a3"},
                                       {WITH_EXTRAS("mean"), "b1", "b2", "b3"},
                                       {WITH_EXTRAS("local"), "c1", "c2", "c3"}};
    for (size_t i = 0; i < VN_COUNT(networks); i++) {
        const char *json = networks[i][0];
        const command_result from_pcd = toy_train(pcd, json, networks[i][1], "--steps", "3");
        const command_result from_bin = toy_train(bin, json, networks[i][2], "--steps", "3");
        const command_result from_dull = toy_train(dull, json, networks[i][3], "--steps", "3");
        assert_same_losses(&from_pcd, &from_bin);
        assert_true(fabs(json_number_at(command_json(&from_bin, 0), "loss") -
                         json_number_at(command_json(&from_dull, 0), "loss")) > 1e-4);
    }
}

TEST(detection_reads_them_from_scans_and_data_sets_and_refuses_a_scan_without)
{
    const vn_path data = put_set("glowing", true, 2);
    command_result result = toy_train(data, WITH_EXTRAS("learned"), "run", "--steps", "20");
    assert_exits(&result, 0, "on the 1 val frame");

    const vn_path model = run_file("run", "model.safetensors");
    result = voxelnet("detect", put_cloud("one", 3, true, 2).text, put_cloud("one", 3, false, 2).text,
                      put_cloud("other", 3, false, 0).text, "--model", model.text, "--json");
    assert_exits(&result, 0, "");
    const json_t *boxes = json_at(command_json(&result, 0), "boxes");
    assert_true(json_equal(boxes, json_at(command_json(&result, 1), "boxes")));
    assert_false(json_equal(boxes, json_at(command_json(&result, 2), "boxes")));

    result = voxelnet("detect", data.text, "--split", "val", "--model", model.text, "--json");
    assert_true(json_equal(boxes, json_at(command_json(&result, 0), "boxes")));

    result = voxelnet("detect", put_file("x y z age\n5 0 -1 2\n", "lacking.csv").text, "--model", model.text);
    assert_exits(&result, 1, "lacking.csv: lacks a field for each of the model's extra features: age,glow");
}

TEST(check_and_explain_read_a_bin_at_the_models_width)
{
    const vn_path config = toy_config_file(WITH_EXTRAS("mean"));
    command_result result = voxelnet("check", put_set("wide", false, 2).text, "--config", config.text, "--json");
    assert_near(json_number_at(command_json(&result, 0), "points.read"), (FRAMES - 1) * POINTS, 0);

    result = voxelnet("explain", scratch_path("wide/points/0.bin").text, "--config", config.text);
    assert_contains(result.out, " of 600 points");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pcds_fields_and_a_bins_columns_train_alike_and_the_loss_depends_on_them),
        cmocka_unit_test(detection_reads_them_from_scans_and_data_sets_and_refuses_a_scan_without),
        cmocka_unit_test(check_and_explain_read_a_bin_at_the_models_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
