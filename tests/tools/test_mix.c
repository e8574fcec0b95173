/* Training on several data sets, from a mix file. */
#include <signal.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

static vn_path plain, turned;

static int set_up(void **state)
{
    (void)state;
    plain = put_toy_set("plain", TOY_OPENPCDET, 8, 2);
    for (size_t frame = 0; frame < 8; frame++) {
        toy_scene scene = toy_street(frame, 600);
        remount(&scene);
        turned = put_toy_frame("turned", TOY_OPENPCDET, frame, scene);
    }
    put_file("6\n7\n", "turned/ImageSets/val.txt");
    return 0;
}

#define TURNED_SENSOR "\"sensor\": {\"height\": 0.4, \"rotation\": [0, 0, 90], \"intensity_scale\": 255}"

/* The keys, which end with a comma, are laid into each set. With no second keys, there is only the first set. */
static vn_path mix_of(vn_path first, const char *first_keys, const char *turned_keys)
{
    vn_error error;
    vn_path second = {""};
    vn_path text;
    if (turned_keys)
        assert_ok(vn_path_format(&second, &error, ", {%s \"data\": [\"%s\"]}", turned_keys, turned.text));
    assert_ok(
        vn_path_format(&text, &error, "{\"sets\": [{%s \"data\": [\"%s\"]}%s]}", first_keys, first.text, second.text));
    return scratch_text("mix.json", text.text);
}

TEST(a_set_that_names_its_sensor_is_trained_on_and_scored_in_the_models_frame)
{
    const command_result usual = toy_train(plain, "{}", "usual", "--steps", "60", "--no-augment");
    const command_result named =
        toy_train(mix_of(turned, TURNED_SENSOR ",", NULL), "{}", "named", "--steps", "60", "--no-augment");
    assert_exits(&named, 0, "on 6 frames");
    assert_null(strstr(named.err, "--sensor"));
    assert_near(json_number_at(command_json(&named, 0), "loss"), json_number_at(command_json(&usual, 0), "loss"), 0.01);
    assert_true(saved_state("named").best_score > 30);
}

TEST(a_model_that_does_without_intensity_gets_none_from_a_sets_own_sensor)
{
    const char *json = "{\"sensor\": {\"intensity_scale\": 1e12}}";
    const command_result stated = toy_train(mix_of(turned, TURNED_SENSOR ",", NULL), json, "stated", "--steps", "2");
    const command_result unstated =
        toy_train(mix_of(turned, "\"sensor\": {\"height\": 0.4, \"rotation\": [0, 0, 90]},", NULL), json, "unstated",
                  "--steps", "2");
    assert_same_losses(&stated, &unstated);
    assert_null(strstr(unstated.err, "--intensity-scale"));
}

TEST(a_class_maps_rule_is_named_once_if_it_renames_no_label_in_any_set)
{
    put_file("10 0 -1\n", "vans/points/a.xyz");
    put_file("10 0 -1 3.9 1.6 1.5 0 Van\n", "vans/labels/a.txt");
    vn_error error;
    vn_path text;
    assert_ok(vn_path_format(&text, &error, "{\"sets\": [{\"data\": [\"%s\"]}, {\"data\": [\"%s\"]}]}", plain.text,
                             scratch_path("vans").text));
    const vn_path mix = scratch_text("vans.json", text.text);

    command_result result = toy_train(mix, "{}", "right", "--steps", "1", "--class-map", "van=Car");
    assert_exits(&result, 0, "on 7 frames");
    assert_null(strstr(result.err, "rename no label"));

    result = toy_train(mix, "{}", "mistyped", "--steps", "1", "--class-map", "v*=Car,van=ignore,bsu=Car");
    assert_exits(&result, 0, "rename no label in these frames: van=ignore, bsu=Car\n");
    assert_null(strstr(strstr(result.err, "rename no label") + 1, "rename no label"));
}

#define VARIED                                                                                                    \
    "{\"head\": \"centre\", \"estimate\": {\"height\": true, \"tilt\": true}, \"augmentation\": {\"tilt\": 0.01," \
    " \"drop_beams\": 0.5, \"drop_intensity\": 0.3, \"paste_thinned\": true, \"min_points\": 3}}"
#define FIRST "\"weight\": 1.5, \"sector\": [-60, 60],"
#define SECOND "\"weight\": 0.3, " TURNED_SENSOR ","
#define WHOLE_RUN "--steps", "400", "--batch", "1", "--resume"

TEST(a_mixed_run_resumes_to_the_same_bits_and_only_with_the_same_mix)
{
    const vn_path mix = mix_of(plain, FIRST, SECOND);
    command_result result = toy_train(mix, VARIED, "unbroken", "--steps", "400", "--batch", "1");
    assert_exits(&result, 0, "on 11 frames");

    const command_process process = toy_train_start(mix, VARIED, "broken", WHOLE_RUN);
    command_await_lines(&process, 15);
    command_signal(&process, SIGTERM);
    result = command_wait(process);
    assert_exits(&result, 128 + SIGTERM, "add --resume to go on");

    const char *const changed[][2] = {
        {"\"weight\": 1.4, \"sector\": [-60, 60],", SECOND},
        {"\"weight\": 1.5, \"sector\": [-50, 60],", SECOND},
        {FIRST, SECOND "\"class_map\": \"van=Car\","},
        {FIRST, SECOND "\"gives\": \"frames\","},
        {FIRST, "\"weight\": 0.3, \"sensor\": {\"height\": 0.5, \"rotation\": [0, 0, 90]},"},
        {FIRST, NULL}};
    for (size_t i = 0; i < VN_COUNT(changed); i++) {
        result = toy_train(mix_of(plain, changed[i][0], changed[i][1]), VARIED, "broken", WHOLE_RUN);
        assert_exits(&result, 1, "set of frames");
    }

    result = toy_train(mix_of(plain, FIRST, SECOND), VARIED, "broken", "--resume");
    assert_exits(&result, 0, "resuming after step");
    assert_same_runs("broken", "unbroken");
}

/* Of the two cars of each street, one is to the left and one to the right. */
TEST(validation_keeps_to_the_first_sets_sector)
{
    const command_result whole = toy_train(mix_of(plain, "", NULL), "{" EAGER "}", "whole", "--steps", "1");
    assert_exits(&whole, 0, "to mean much: 4 Car");

    const command_result left =
        toy_train(mix_of(plain, "\"sector\": [0, 90],", ""), "{" EAGER "}", "left", "--steps", "1");
    assert_exits(&left, 0, "to mean much: 2 Car");
}

TEST(a_mistake_in_the_file_is_named_by_its_key)
{
    const char *const cases[][2] = {{"\"weigth\": 2,", "weigth"},
                                    {"\"weight\": 0,", "sets[0].weight must be"},
                                    {"\"sector\": [30],", "sets[0].sector"},
                                    {"\"sensor\": {\"rotation\": [180, 0, 0]},", "sets[0].sensor.height is missing"},
                                    {"\"gives\": \"objects\",", "the first must give frames"},
                                    {"\"class_map\": \"van\",", "is not FROM=TO"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result = toy_train(mix_of(plain, cases[i][0], NULL), "{}", "refused", "--steps", "1");
        assert_exits(&result, 1, cases[i][1]);
    }

    command_result result = toy_train(scratch_text("none.json", "{}"), "{}", "refused", "--steps", "1");
    assert_exits(&result, 1, "none.json: has no \"sets\"");
    result = toy_train(mix_of(plain, "", NULL), "{}", "refused", "--split", "val");
    assert_exits(&result, 1, "several sets take the place of");
}

TEST(val_frames_that_another_set_trains_on_are_not_scored_whatever_their_ids)
{
    const vn_path copies = put_toy_frame("copies", TOY_OPENPCDET, 0, toy_street(7, 600));
    vn_error error;
    vn_path text;
    assert_ok(vn_path_format(&text, &error, "{\"sets\": [{\"data\": [\"%s\"]}, {\"data\": [\"%s\"]}]}", plain.text,
                             copies.text));
    command_result result = toy_train(scratch_text("leaky.json", text.text), "{}", "leaky", "--steps", "1");
    assert_exits(&result, 0, "1 of the val frames is a training frame too");

    put_toy_frame("copies", TOY_OPENPCDET, 7, toy_street(8, 600));
    put_toy_frame("copies", TOY_OPENPCDET, 0, toy_street(9, 600));
    result = toy_train(scratch_path("leaky.json"), "{}", "sound", "--steps", "1");
    assert_exits(&result, 0, "step 1: 3D AP");
}

TEST(no_object_is_sampled_from_a_val_split_that_was_named)
{
    const vn_path objects = put_toy_frame("objects", TOY_OPENPCDET, 3, toy_street(3, 600));
    const command_result result =
        toy_train(plain, VARIED, "named-val", "--steps", "1", "--paste-from", objects.text, "--split",
                  scratch_text("few.txt", "000001\n").text, "--val-split", scratch_text("held.txt", "000003\n").text);
    assert_exits(&result, 0, "nothing will be pasted");
}

TEST(a_weight_that_gives_a_whole_number_of_frames_is_not_rounded_up)
{
    const vn_path fifty = put_toy_set("fifty", TOY_OPENPCDET, 50, 0);
    const command_result result =
        toy_train(mix_of(fifty, "\"weight\": 1.1,", NULL), "{}", "whole-share", "--steps", "1");
    assert_exits(&result, 0, "on 55 frames");
}

TEST(a_model_that_was_trained_without_intensity_is_given_none_by_an_option)
{
    const char *json = "{" EAGER "}";
    command_result result = toy_train(plain, json, "blind", "--steps", "2", "--intensity-scale", "none");
    assert_exits(&result, 0, "");
    result = toy_train(plain, json, "blind", "--steps", "3", "--intensity-scale", "none", "--resume");
    assert_exits(&result, 0, "resuming");

    const vn_path model = run_file("blind", "model.safetensors");
    const command_result usual = voxelnet("detect", plain.text, "--model", model.text, "--json");
    result = voxelnet("detect", plain.text, "--model", model.text, "--json", "--intensity-scale", "0.01");
    assert_true(json_array_size(json_at(command_json(&usual, 0), "boxes")) > 0);
    assert_true(json_equal(json_at(command_json(&usual, 0), "boxes"), json_at(command_json(&result, 0), "boxes")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_that_names_its_sensor_is_trained_on_and_scored_in_the_models_frame),
        cmocka_unit_test(a_model_that_does_without_intensity_gets_none_from_a_sets_own_sensor),
        cmocka_unit_test(a_mixed_run_resumes_to_the_same_bits_and_only_with_the_same_mix),
        cmocka_unit_test(a_class_maps_rule_is_named_once_if_it_renames_no_label_in_any_set),
        cmocka_unit_test(validation_keeps_to_the_first_sets_sector),
        cmocka_unit_test(a_mistake_in_the_file_is_named_by_its_key),
        cmocka_unit_test(val_frames_that_another_set_trains_on_are_not_scored_whatever_their_ids),
        cmocka_unit_test(no_object_is_sampled_from_a_val_split_that_was_named),
        cmocka_unit_test(a_weight_that_gives_a_whole_number_of_frames_is_not_rounded_up),
        cmocka_unit_test(a_model_that_was_trained_without_intensity_is_given_none_by_an_option),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
