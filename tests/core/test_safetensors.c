#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/safetensors.h"
#include "tests/support/testing.h"

static const vn_tensor_info four = {"t", 1, {4}};

static vn_path put_raw(const char *header, const void *data, size_t size)
{
    char bytes[512];
    const uint64_t length = strlen(header);
    memcpy(bytes, &length, sizeof length);
    snprintf(bytes + sizeof length, sizeof bytes - sizeof length, "%s", header);
    memcpy(bytes + sizeof length + length, data, size);
    return scratch_file("raw.safetensors", bytes, sizeof length + (size_t)length + size);
}

static vn_path put_four(const char *type, const void *data, size_t size)
{
    char header[128];
    snprintf(header, sizeof header, "{\"t\": {\"dtype\": \"%s\", \"shape\": [4], \"data_offsets\": [0, %zu]}}", type,
             size);
    return put_raw(header, data, size);
}

static vn_status read_tensor(vn_path path, const vn_tensor_info *info, float *values, vn_error *error)
{
    vn_safetensors file;
    vn_status status = vn_safetensors_open(path.text, &file, error);
    if (status == VN_OK)
        status = vn_safetensors_read(&file, info, values, error);
    vn_safetensors_close(&file);
    return status;
}

static vn_status count_up(const vn_tensor_source *source, float *values, vn_error *error)
{
    (void)error;
    for (size_t i = 0; i < vn_tensor_elements(&source->info); i++)
        values[i] = (float)(source->index + i);
    return VN_OK;
}

TEST(saved_tensors_and_metadata_are_read_back_with_their_values_aligned)
{
    static float values[3 * 5000];
    const vn_tensor_source tensors[] = {{four, count_up, NULL, 0}, {{"long", 2, {3, 5000}}, count_up, NULL, 7}};
    const vn_path path = scratch_path("saved.safetensors");
    vn_error error;
    assert_ok(vn_safetensors_save(path.text, tensors, 2, (const char *[]){"key", "a \"text\"", NULL}, &error));

    vn_safetensors file;
    assert_ok(vn_safetensors_open(path.text, &file, &error));
    assert_int_equal(file.data_start % 8, 0);
    assert_int_equal(file.file.size, file.data_start + 4 * sizeof(float) + sizeof values);
    assert_string_equal(vn_safetensors_metadata(&file, "key"), "a \"text\"");
    assert_null(vn_safetensors_metadata(&file, "other"));
    assert_false(vn_safetensors_has(&file, &(vn_tensor_info){"long", 1, {3}}));

    assert_ok(vn_safetensors_read(&file, &tensors[1].info, values, &error));
    for (size_t i = 0; i < VN_COUNT(values); i++)
        assert_near(values[i], (double)(7 + i), 0);
    vn_safetensors_close(&file);
}

TEST(half_bfloat_and_double_values_are_converted)
{
    vn_error error;
    float values[4];
    assert_ok(read_tensor(put_four("F16", (uint16_t[]){0x3c01, 0xc000, 0x0001, 0x7bff}, 8), &four, values, &error));
    assert_memory_equal(values, ((float[]){1 + 0x1p-10f, -2, 0x1p-24f, 65504}), sizeof values);

    assert_ok(read_tensor(put_four("BF16", (uint16_t[]){0x3f81, 0xc000, 0, 0x7f00}, 8), &four, values, &error));
    assert_memory_equal(values, ((float[]){1 + 0x1p-7f, -2, 0, 0x1p127f}), sizeof values);

    assert_ok(read_tensor(put_four("F64", (double[]){0.1, -2, 0, 1e30}, 32), &four, values, &error));
    assert_memory_equal(values, ((float[]){0.1f, -2, 0, 1e30f}), sizeof values);
}

TEST(values_that_are_not_finite_as_floats_are_refused)
{
    vn_error error;
    float values[4];
    const char *words = "tensor t holds values that are not finite";
    assert_fails(read_tensor(put_four("F32", (float[4]){[3] = NAN}, 16), &four, values, &error), VN_BAD_INPUT, words);
    assert_fails(read_tensor(put_four("F64", (double[4]){1e300}, 32), &four, values, &error), VN_BAD_INPUT, words);
    assert_fails(read_tensor(put_four("F16", (uint16_t[4]){0xfc00}, 8), &four, values, &error), VN_BAD_INPUT, words);
    assert_fails(read_tensor(put_four("BF16", (uint16_t[4]){0x7f80}, 8), &four, values, &error), VN_BAD_INPUT, words);
}

#define ENTRY(type, shape, offsets) \
    "{\"t\": {\"dtype\": \"" type "\", \"shape\": " shape ", \"data_offsets\": " offsets "}}"

TEST(a_damaged_header_is_refused_with_the_tensor_and_the_cause)
{
    static const char *const cases[][2] = {
        {"{}", "tensor t is missing"},
        {"{\"t\": 1}", "entry for tensor t is damaged"},
        {"{\"t\": ", "cannot read the header"},
        {ENTRY("F32", "[2, 2]", "[0, 16]"), "tensor t has shape [2, 2], where [4] is needed"},
        {ENTRY("F32", "4", "[0, 16]"), "entry for tensor t is damaged"},
        {ENTRY("I32", "[4]", "[0, 16]"), "tensor t has type I32"},
        {ENTRY("F16", "[4]", "[0, 16]"), "tensor t is damaged: its size does not match its shape"},
        {ENTRY("F32", "[4]", "[16, 0]"), "entry for tensor t is damaged"},
        {ENTRY("F32", "[4]", "[-16, 0]"), "entry for tensor t is damaged"},
        {ENTRY("F32", "[4]", "[1, 17]"), "cut short: tensor t lies past its end"},
        {ENTRY("F32", "[4]", "[0, 9223372036854775807]"), "cut short"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        float values[4] = {0};
        const vn_path path = put_raw(cases[i][0], values, sizeof values);
        assert_fails(read_tensor(path, &four, values, &error), VN_BAD_INPUT, cases[i][1]);
        assert_contains(error.message, path.text);
    }
}

TEST(another_kind_of_file_is_called_what_it_is)
{
    vn_error error;
    assert_fails(read_tensor(scratch_text("a.pt", "PK\3\4 and so on"), &four, NULL, &error), VN_BAD_INPUT, "PyTorch");
    assert_fails(read_tensor(scratch_text("a.html", "<!DOCTYPE html>"), &four, NULL, &error), VN_BAD_INPUT,
                 "is not a safetensors file");
    assert_fails(read_tensor(scratch_text("a.json", "12345678{}"), &four, NULL, &error), VN_BAD_INPUT, "is the limit");
    assert_fails(read_tensor(scratch_path("absent"), &four, NULL, &error), VN_IO_FAILED, "absent: cannot open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_tensors_and_metadata_are_read_back_with_their_values_aligned),
        cmocka_unit_test(half_bfloat_and_double_values_are_converted),
        cmocka_unit_test(values_that_are_not_finite_as_floats_are_refused),
        cmocka_unit_test(a_damaged_header_is_refused_with_the_tensor_and_the_cause),
        cmocka_unit_test(another_kind_of_file_is_called_what_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
