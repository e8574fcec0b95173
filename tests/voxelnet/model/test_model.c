#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"

#define CAR "{\"name\": \"Car\", \"size\": [3.9, 1.6, 1.56], \"z\": -1}"
#define CART "{\"name\": \"Cart\", \"size\": [2, 1, 1], \"z\": -1}"
#define POST "{\"name\": \"Post\", \"size\": [1, 1, 2], \"z\": -1}"

static vn_bytes toy_bytes(void)
{
    vn_error error;
    vn_bytes bytes;
    assert_ok(vn_file_load(toy_model_file("{}").text, VN_MIB, &bytes, &error));
    return bytes;
}

/* The toy's file, with other words of the same length in its header. */
static vn_path edited(const char *words, const char *others)
{
    const vn_bytes bytes = toy_bytes();
    char *place = strstr(bytes.data + sizeof(uint64_t), words);
    assert_non_null(place);
    for (size_t i = 0; others[i]; i++)
        place[i] = others[i];

    const vn_path path = scratch_file("edited.safetensors", bytes.data, bytes.size);
    free(bytes.data);
    return path;
}

static void assert_unloadable(vn_path path, const char *words)
{
    vn_error error;
    vn_model *model = NULL;
    assert_fails(vn_model_load(path.text, NULL, &model, &error), VN_BAD_INPUT, words);
    assert_contains(error.message, path.text);
    assert_null(model);
}

TEST(a_loaded_model_has_the_saved_weights_and_configuration)
{
    const char *json = "{\"classes\": [" CART ", " POST "], \"sensor\": {\"height\": 0.4, \"rotation\": [0, 0.1, 90]}}";
    vn_error error;
    vn_model *saved = toy_model(json);
    vn_model *loaded = NULL;
    assert_ok(vn_model_load(toy_model_file(json).text, NULL, &loaded, &error));

    assert_true(same_values(saved, saved->weights.parameters, loaded->weights.parameters));
    assert_true(same_values(saved, saved->weights.statistics, loaded->weights.statistics));
    assert_memory_equal(&loaded->config.sensor, &saved->config.sensor, sizeof(vn_sensor));
    assert_int_equal(vn_model_class_count(loaded), 2);
    assert_string_equal(vn_model_class_name(loaded, 1), "Post");
    assert_null(vn_model_class_name(loaded, 2));

    assert_ok(vn_model_save(loaded, scratch_path("again.safetensors").text, NULL, &error));
    assert_true(same_bytes(scratch_path("again.safetensors"), toy_model_file(json)));
    vn_model_free(saved);
    vn_model_free(loaded);
}

TEST(a_model_in_memory_loads_at_any_alignment_and_is_not_read_past_its_end)
{
    vn_error error;
    vn_model *saved = toy_model("{}");
    vn_model *loaded = NULL;
    const vn_bytes bytes = toy_bytes();
    const char *shifted = memmove(bytes.data + 1, bytes.data, bytes.size);
    for (size_t size = 0; size < bytes.size; size += 1 + size / 2)
        assert_fails(vn_model_load_memory(shifted, size, NULL, &loaded, &error), VN_BAD_INPUT, "cut short");

    assert_ok(vn_model_load_memory(shifted, bytes.size, NULL, &loaded, &error));
    free(bytes.data);
    assert_true(same_values(saved, saved->weights.parameters, loaded->weights.parameters));
    vn_model_free(saved);
    vn_model_free(loaded);
}

TEST(a_file_cut_anywhere_is_said_to_be_cut_short)
{
    const vn_bytes bytes = toy_bytes();
    for (size_t size = 0; size < bytes.size; size += size < 16 || bytes.size - size < 200 ? 1 : 197)
        assert_unloadable(scratch_file("cut.safetensors", bytes.data, size), "cut short");
    free(bytes.data);
}

TEST(a_mismatched_file_is_refused_with_the_tensor_or_the_cause)
{
    assert_unloadable(edited("box.bias", "box.bins"), "tensor box.bias is missing");
    assert_unloadable(edited("[4,8]", "[4,9]"), "tensor vfe.1.op.weight has shape [8, 8], where [9, 8] is needed");
    assert_unloadable(edited("format\":\"1", "format\":\"2"), "is a model of format 2");
    assert_unloadable(edited("voxelnet.config", "voxelnet.conf__"), "its metadata lacks voxelnet.config");
    assert_unloadable(edited("max_points", "max_pointz"), "in its configuration: there is no key voxels.max_pointz");
}

TEST(fine_tuning_refuses_a_file_that_lacks_what_its_own_configuration_has)
{
    vn_error error;
    vn_model *model = toy_model("{}");
    const vn_path narrower = toy_model_file("{\"encoder\": {\"widths\": [3]}}");
    assert_fails(vn_model_inherit(model, vn_on_disk(narrower.text), &model->config, NULL, &error), VN_BAD_INPUT,
                 "tensor vfe.0.op.weight");
    vn_model_free(model);
}

TEST(a_tensor_with_no_place_in_the_network_is_refused)
{
    const char *deeper = "{\"middle\": [{\"channels\": 8, \"stride_zyx\": [2, 1, 1]}, {\"channels\": 8}]}";
    vn_error error;
    vn_model *model = toy_model("{}");
    assert_fails(vn_model_read(model, vn_on_disk(toy_model_file(deeper).text), &error), VN_BAD_INPUT,
                 "tensor middle.1.op.weight has no place in the network");
    vn_model_free(model);
}

TEST(a_header_with_random_damage_loads_or_is_refused_by_name)
{
    vn_bytes bytes = toy_bytes();
    const size_t header = strlen(bytes.data + sizeof(uint64_t));
    vn_random random = vn_random_stream(1, "damage", 0);
    size_t refused = 0;

    for (size_t trial = 0; trial < 300; trial++) {
        char *letter = &bytes.data[vn_random_below(&random, header)];
        const char original = *letter;
        *letter = "0129-,e]\"x"[vn_random_below(&random, 10)];
        const vn_path path = scratch_file("damaged.safetensors", bytes.data, bytes.size);
        *letter = original;

        vn_error error;
        vn_model *model = NULL;
        const vn_status status = vn_model_load(path.text, NULL, &model, &error);
        if (status != VN_OK)
            assert_fails(status, VN_BAD_INPUT, path.text);
        refused += status != VN_OK;
        vn_model_free(model);
    }
    assert_in_range(refused, 200, 300);
    free(bytes.data);
}

/* Its weights differ from those of toy_model_file. */
static vn_model *heir_of(const char *theirs, const char *ours)
{
    vn_error error;
    vn_model *model = toy_model(ours);
    const vn_config their_config = toy_config(theirs);
    assert_ok(vn_model_initialise(model, 1, &error));
    assert_ok(
        vn_model_inherit(model, vn_on_disk(toy_model_file(theirs).text), &their_config, fresh_reporter(), &error));
    return model;
}

TEST(fine_tuning_names_what_starts_untrained)
{
    vn_model *same = heir_of("{}", "{}");
    vn_model *parent = toy_model("{}");
    assert_string_equal(heard_notices(), "");
    assert_true(same_values(same, same->weights.parameters, parent->weights.parameters));
    vn_model_free(same);
    vn_model_free(parent);

    vn_model_free(heir_of("{}", "{\"classes\": [" CAR ", " POST "], \"range\": [0, -8, -3, 16, 8, 5]}"));
    assert_contains(heard_notices(), "start untrained; the first is down.0.0.op.weight");
    assert_contains(heard_notices(), "has no class Post");
}

typedef struct {
    vn_config config;
    vn_path parent, child;
} lineage;

static vn_status create_inherit_and_save(void *context, vn_error *error)
{
    const lineage *files = context;
    vn_model *model = NULL;
    VN_TRY(vn_model_load(files->parent.text, NULL, &model, error));
    vn_model_free(model);
    VN_TRY(vn_model_create(&files->config, &vn_cpu_kernels, &model, error));

    vn_status status = vn_model_initialise(model, 1, error);
    if (status == VN_OK)
        status = vn_model_inherit(model, vn_on_disk(files->parent.text), &files->config, NULL, error);
    if (status == VN_OK)
        status = vn_model_save(model, files->child.text, NULL, error);
    vn_model_free(model);
    return status;
}

/* Only the last write, the folder's sync, comes after the new one has taken its place. */
static void check_old_file_stands(void *context)
{
    static bool replaced;
    const lineage *files = context;
    assert_false(replaced);
    replaced = same_bytes(files->child, files->parent);
    assert_true(replaced || same_bytes(files->child, scratch_text("old", "old")));
    assert_false(exists(scratch_path("child.safetensors.partial")));
}

TEST(each_failed_allocation_or_write_is_a_clean_error_and_leaves_the_old_file)
{
    for (fault_kind kind = 0; kind <= FAULT_WRITE; kind++) {
        lineage files = {toy_config("{}"), toy_model_file("{}"), scratch_text("child.safetensors", "old")};
        assert_true(fail_each(kind, create_inherit_and_save, check_old_file_stands, &files) > 15);
        assert_true(same_bytes(files.child, files.parent));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_model_has_the_saved_weights_and_configuration),
        cmocka_unit_test(a_model_in_memory_loads_at_any_alignment_and_is_not_read_past_its_end),
        cmocka_unit_test(a_file_cut_anywhere_is_said_to_be_cut_short),
        cmocka_unit_test(a_mismatched_file_is_refused_with_the_tensor_or_the_cause),
        cmocka_unit_test(fine_tuning_refuses_a_file_that_lacks_what_its_own_configuration_has),
        cmocka_unit_test(a_tensor_with_no_place_in_the_network_is_refused),
        cmocka_unit_test(a_header_with_random_damage_loads_or_is_refused_by_name),
        cmocka_unit_test(fine_tuning_names_what_starts_untrained),
        cmocka_unit_test(each_failed_allocation_or_write_is_a_clean_error_and_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
