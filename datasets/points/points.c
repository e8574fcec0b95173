#include "datasets/points/points.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "datasets/points/reading.h"

typedef struct {
    const char *extension;
    vn_status (*parse)(const vn_reading *reading, vn_error *error);
} scan_format;

static const scan_format formats[] = {
    {".pcd.bin", vn_parse_nuscenes_bin}, /* before .bin, which it ends with */
    {".bin", vn_parse_kitti_bin},
    {".pcd", vn_parse_pcd},
    {".ply", vn_parse_ply},
    {".npy", vn_parse_npy},
    {".xyz", vn_parse_table},
    {".txt", vn_parse_table},
    {".csv", vn_parse_table},
};

static const scan_format *format_of(const char *name)
{
    for (size_t i = 0; i < VN_COUNT(formats); i++) {
        if (vn_field_ends_with(vn_field_of(name), formats[i].extension))
            return &formats[i];
    }
    return NULL;
}

static vn_status unknown_format(const char *name, vn_error *error)
{
    char known[VN_COUNT(formats) * 16];
    size_t length = 0;
    for (size_t i = 0; i < VN_COUNT(formats); i++)
        length += (size_t)snprintf(known + length, sizeof known - length, " %.14s", formats[i].extension);
    return VN_FAIL(error, VN_BAD_INPUT, "%s: is not named as a point cloud is; convert or rename it to one of:%s", name,
                   known);
}

size_t vn_scan_extension_length(const char *name)
{
    const scan_format *format = format_of(name);
    return format ? strlen(format->extension) : 0;
}

vn_status vn_scan_parse(const char *name, const vn_bytes *bytes, const vn_scan_options *options, vn_scan *scan,
                        vn_error *error)
{
    *scan = (vn_scan){0};
    const scan_format *format = format_of(name);
    if (!format)
        return unknown_format(name, error);
    if (bytes->size > VN_MAX_SCAN_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is larger than the limit of %zu MiB for a scan; thin or split it",
                       name, VN_MAX_SCAN_BYTES / VN_MIB);
    if (!bytes->size)
        return VN_OK;

    vn_reading reading = {name, bytes,   options ? options->reporter : NULL,
                          scan, options, options ? options->extra_features : NULL};
    if (vn_extra_count(reading.extras) > VN_MAX_EXTRAS)
        return VN_FAIL(error, VN_BAD_INPUT, "extra_features has more names than the limit of %d", VN_MAX_EXTRAS);

    vn_status status = format->parse(&reading, error);
    if (status != VN_OK)
        vn_scan_free(scan);
    return status;
}

vn_status vn_scan_load(const char *path, const vn_scan_options *options, vn_scan *scan, vn_error *error)
{
    *scan = (vn_scan){0};
    if (options)
        VN_TRY(VN_CHECK_RESERVED(options, error));
    struct stat about;
    if (stat(path, &about) != 0)
        return vn_io_error(path, "open", error);
    if (!format_of(path))
        return unknown_format(path, error);
    if ((uint64_t)about.st_size <= VN_MAX_SCAN_BYTES)
        VN_TRY(vn_scan_check_memory(path, (uint64_t)about.st_size, options, error));

    vn_bytes bytes;
    VN_TRY(vn_file_load(path, VN_MAX_SCAN_BYTES, &bytes, error));
    vn_status status = vn_scan_parse(path, &bytes, options, scan, error);
    free(bytes.data);
    return status;
}

vn_status vn_scan_allocate(vn_scan *scan, size_t count, size_t extra_count, vn_error *error)
{
    scan->points = vn_allocate(count, sizeof(vn_point) + extra_count * sizeof(float), error);
    if (!scan->points)
        return VN_NO_MEMORY;

    scan->count = count;
    scan->extras = extra_count ? (float *)(scan->points + count) : NULL;
    scan->extra_count = extra_count;
    return VN_OK;
}

size_t vn_scan_crop(vn_scan *scan, const vn_camera *camera)
{
    const size_t before = scan->count;
    scan->count = 0;
    for (size_t i = 0; i < before; i++) {
        if (vn_camera_crop(camera, &scan->points[i], 1) == 0)
            continue;

        for (size_t extra = 0; extra < scan->extra_count; extra++)
            scan->extras[scan->count * scan->extra_count + extra] = scan->extras[i * scan->extra_count + extra];
        scan->points[scan->count++] = scan->points[i];
    }
    return before - scan->count;
}

void vn_scan_free(vn_scan *scan)
{
    free(scan->points);
    *scan = (vn_scan){0};
}

vn_points vn_scan_points(const vn_scan *scan)
{
    return (vn_points){.data = scan->points,
                       .count = scan->count,
                       .stride = sizeof(vn_point),
                       .x = {offsetof(vn_point, x), VN_FLOAT32},
                       .y = {offsetof(vn_point, y), VN_FLOAT32},
                       .z = {offsetof(vn_point, z), VN_FLOAT32},
                       .intensity = {offsetof(vn_point, intensity), scan->has_intensity ? VN_FLOAT32 : VN_ABSENT},
                       .extras = scan->extras,
                       .extra_count = scan->extra_count};
}

vn_status vn_points_load(const char *path, const vn_scan_options *options, vn_points *points, vn_error *error)
{
    vn_scan scan;
    vn_status status = vn_scan_load(path, options, &scan, error);
    *points = vn_scan_points(&scan);
    return status;
}

void vn_points_free(vn_points *points)
{
    free((void *)points->data);
    *points = (vn_points){0};
}
