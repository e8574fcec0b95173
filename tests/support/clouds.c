#include "tests/support/clouds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/faults.h"

void put_bytes(cloud_file *file, const void *data, size_t size)
{
    assert_true(size <= sizeof file->data - file->size);
    memcpy(file->data + file->size, data, size);
    file->size += size;
}

void put_text(cloud_file *file, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_bytes(file, text, strlen(text));
}

static uint64_t bits_of(vn_scalar type, double value)
{
    if (type.kind != 'f')
        return (uint64_t)(int64_t)value;

    float narrow = (float)value;
    uint32_t narrow_bits;
    uint64_t bits;
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&bits, &value, sizeof value);
    return type.size == sizeof narrow ? narrow_bits : bits;
}

void put_number(cloud_file *file, vn_scalar type, double value)
{
    for (size_t i = 0; i < type.size; i++) {
        unsigned char byte = (unsigned char)(bits_of(type, value) >> 8 * (type.big_endian ? type.size - 1 - i : i));
        put_bytes(file, &byte, 1);
    }
}

void put_npy_header(cloud_file *file, int version, const char *type, bool fortran_order, const char *shape)
{
    cloud_file literal = {0};
    put_text(&literal, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }   \n", type, fortran_order ? "True" : "False",
             shape);
    put_text(file, "\x93NUMPY");
    put_number(file, (vn_scalar){'u', 2, false}, version);
    put_number(file, (vn_scalar){'u', version == 1 ? 2 : 4, false}, (double)literal.size);
    put_bytes(file, literal.data, literal.size);
}

vn_scalar random_type(vn_random *random, bool big_endian)
{
    char kind = "fiu"[vn_random_below(random, 3)];
    size_t size = kind == 'f' ? (size_t)4 << vn_random_below(random, 2) : (size_t)1 << vn_random_below(random, 4);
    return (vn_scalar){kind, size, big_endian};
}

double random_value(vn_random *random, vn_scalar type)
{
    if (type.kind == 'f')
        return vn_random_below(random, 30) ? (float)vn_random_uniform(random, -100, 100) : NAN;

    size_t range = (size_t)1 << vn_min(8 * type.size, 24);
    return (double)vn_random_below(random, range) - (type.kind == 'i' ? (double)range / 2 : 0);
}

random_table random_table_for(cloud_file *file, const char *name, vn_random *random, bool big_endian)
{
    static const char *const names[] = {"x", "Y", "z", "Intensity", "normal_x", "ring"};
    random_table table = {.width = 3 + vn_random_below(random, 4)};
    *file =
        (cloud_file){.name = name, .count = vn_random_below(random, SAMPLE_POINTS), .has_intensity = table.width > 3};

    size_t places[VN_COUNT(names)] = {0};
    for (size_t i = 0; i < table.width; i++) {
        size_t other = vn_random_below(random, i + 1);
        places[i] = places[other];
        places[other] = i;
    }
    for (size_t i = 0; i < table.width; i++) {
        table.names[places[i]] = names[i];
        table.types[i] = random_type(random, big_endian);
    }

    for (size_t row = 0; row < file->count; row++) {
        double *values = table.values[row];
        for (size_t i = 0; i < table.width; i++)
            values[i] = random_value(random, table.types[i]);
        file->points[row] = (vn_point){(float)values[places[0]], (float)values[places[1]], (float)values[places[2]],
                                       file->has_intensity ? (float)values[places[3]] : 0};
    }
    return table;
}

void put_rows(cloud_file *file, const random_table *table, const char *separator, const char *line_end)
{
    for (size_t row = 0; row < file->count; row++) {
        for (size_t i = 0; i < table->width; i++)
            put_text(file, "%.9g%s", table->values[row][i], i + 1 < table->width ? separator : line_end);
    }
}

void put_records(cloud_file *file, const random_table *table)
{
    for (size_t row = 0; row < file->count; row++) {
        for (size_t i = 0; i < table->width; i++)
            put_number(file, table->types[i], table->values[row][i]);
    }
}

typedef struct {
    size_t count;
    vn_error last;
} notices;

static void keep_notice(void *context, const char *message)
{
    notices *kept = context;
    kept->count++;
    vn_error_set(&kept->last, "%s", message);
}

/* From a copy of just that size, so that the sanitizer sees a read past its end. */
static vn_status parse(const cloud_file *file, size_t size, notices *kept, vn_scan *scan, vn_error *error)
{
    vn_bytes bytes = {vn_allocate(size, 1, error), size};
    memcpy(bytes.data, file->data, size);
    vn_status status = vn_scan_parse(
        file->name, &bytes, &(vn_scan_options){.reporter = &(vn_reporter){.notice = keep_notice, .context = kept}},
        scan, error);
    free(bytes.data);
    return status;
}

static void assert_same(float actual, float expected)
{
    if (actual != expected && !(isnan(actual) && isnan(expected)))
        fail_msg("%.9g was read, not %.9g", actual, expected);
}

void assert_reads(const cloud_file *file, const char *notice)
{
    notices kept = {0};
    vn_error error;
    vn_scan scan;
    assert_ok(parse(file, file->size, &kept, &scan, &error));
    if (notice)
        assert_contains(kept.last.message, notice);
    else
        assert_string_equal(kept.last.message, "");
    assert_true(kept.count <= 1);

    assert_int_equal(scan.count, file->count);
    assert_true(!scan.count || scan.has_intensity == file->has_intensity);
    for (size_t i = 0; i < scan.count; i++) {
        assert_same(scan.points[i].x, file->points[i].x);
        assert_same(scan.points[i].y, file->points[i].y);
        assert_same(scan.points[i].z, file->points[i].z);
        assert_same(scan.points[i].intensity, file->points[i].intensity);
    }
    vn_scan_free(&scan);
}

static void assert_start_refused(const cloud_file *file, size_t size, const char *words)
{
    vn_error error;
    vn_scan scan;
    assert_fails(parse(file, size, &(notices){0}, &scan, &error), VN_BAD_INPUT, words);
    assert_contains(error.message, file->name);
    assert_true(!scan.points && !scan.count);
}

void assert_refused(const cloud_file *file, const char *words)
{
    assert_start_refused(file, file->size, words);
}

void assert_text_refused(const char *name, const char *text, const char *words)
{
    cloud_file file = {.name = name};
    put_bytes(&file, text, strlen(text));
    assert_refused(&file, words);
}

void assert_cuts_are_noticed(const cloud_file *file, size_t end)
{
    for (size_t size = 1; size < end; size++)
        assert_start_refused(file, size, "cut short");
}

static vn_status load(void *path, vn_error *error)
{
    vn_scan scan;
    vn_status status = vn_scan_load(path, NULL, &scan, error);
    if (status == VN_OK)
        vn_scan_free(&scan);
    return status;
}

size_t fail_each_allocation(const cloud_file *file)
{
    vn_path path = scratch_file(file->name, file->data, file->size);
    return fail_each(FAULT_ALLOCATION, load, NULL, path.text);
}
