/* No command replaces a file that it could not write again. */
#include "tests/support/datasets.h"
#include "tests/support/runs.h"

TEST(init_and_trace_replace_only_their_own_output)
{
    const vn_path config = toy_config_file("{}");
    const vn_path scan = put_scan("scan.bin", toy_street(0, 600));
    const vn_path model = scratch_path("untrained.safetensors");
    const vn_path trace = scratch_path("trace.safetensors");
    for (int again = 0; again < 2; again++) {
        command_result result = voxelnet("init", "--config", config.text, "-o", model.text);
        assert_exits(&result, 0, "");
        result = voxelnet("trace", scan.text, "--model", model.text, "-o", trace.text);
        assert_exits(&result, 0, "");
    }

    const vn_path precious[] = {config, scan, toy_model_file("{}")};
    for (size_t i = 0; i < VN_COUNT(precious); i++) {
        command_result result = voxelnet("init", "--config", config.text, "-o", precious[i].text);
        assert_exits(&result, 1, "is there already");
        result = voxelnet("trace", scan.text, "--model", model.text, "-o", precious[i].text);
        assert_exits(&result, 1, "is there already");
    }
}

TEST(results_never_go_among_labels_even_where_the_first_label_file_is_empty)
{
    put_toy_set("kitti", TOY_KITTI, 3, 0);
    const vn_path data = put_toy_frame("kitti", TOY_KITTI, 0, toy_scatter(0, 600, 16));
    const vn_path labels = scratch_path("kitti/training/label_2");

    const command_result result = voxelnet("detect", data.text, "--model", toy_model_file("{" EAGER "}").text,
                                           "--format", "kitti", "-o", labels.text);
    assert_exits(&result, 1, "holds labels");
    assert_true(same_bytes(scratch_path("kitti/training/label_2/000000.txt"), scratch_text("empty.txt", "")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_and_trace_replace_only_their_own_output),
        cmocka_unit_test(results_never_go_among_labels_even_where_the_first_label_file_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
