#include "datasets/points/points.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "datasets/points/reading.h"

typedef vn_status scan_parser(const vn_reading *reading, vn_error *error);

typedef struct {
    const char *extension;
    scan_parser *parse;
} scan_format;

static const scan_format formats[] = {
    {".pcd.bin", vn_parse_nuscenes_bin}, /* before .bin, which it ends with */
    {".bin", vn_parse_kitti_bin},
    {".pcd", vn_parse_pcd},
    {".ply", vn_parse_ply},
    {".npy", vn_parse_npy},
    {".las", vn_parse_las},
    {".xyz", vn_parse_table},
    {".txt", vn_parse_table},
    {".csv", vn_parse_table},
    {".laz", vn_parse_las}, /* last, and only to be told how to convert it */
};

/* A file that says what it is overrules its name. */
static const struct {
    const char *start;
    scan_parser *parse;
    const char *refusal;
} signatures[] = {
    {"\x93NUMPY", .parse = vn_parse_npy},
    {"LASF", .parse = vn_parse_las},
    {"# .PCD v", .parse = vn_parse_pcd},
    {"VERSION 0.7", .parse = vn_parse_pcd},
    {"VERSION .7", .parse = vn_parse_pcd},
    {"ply\nformat", .parse = vn_parse_ply},
    {"ply\r\nformat", .parse = vn_parse_ply},
    {"PK\3\4", .refusal = "a zip archive, as from numpy.savez or torch.save; save the points with numpy.save"},
    {"\x1F\x8B\x08", .refusal = "compressed with gzip; unpack it"},
    {"\x80\x04\x95", .refusal = "a Python pickle; save the points with numpy.save"},
    {"\x80\x05\x95", .refusal = "a Python pickle; save the points with numpy.save"},
    {"\x89HDF", .refusal = "HDF5; save the points with numpy.save"},
    {"ASTM-E57", .refusal = "E57; convert it with `pdal translate scan.e57 scan.las`"},
    {"#ROSBAG", .refusal = "a ROS bag; take its scans out with `voxelnet-ros extract`"},
    {"\x89MCAP", .refusal = "an MCAP recording; take its scans out with `voxelnet-ros extract`"},
    {"\xD4\xC3\xB2\xA1", .refusal = "a capture of network packets; export its scans with the vendor's viewer"},
    {"version https://git-lfs", .refusal = "a Git LFS pointer; fetch the file with `git lfs pull`"},
};

static bool starts_as_text(const vn_bytes *bytes)
{
    const size_t length = vn_min(bytes->size, 1024);
    for (size_t i = 0; i < length; i++)
        if ((bytes->data[i] < ' ' || bytes->data[i] > '~') && !vn_field_holds((vn_field){bytes->data + i, 1}, "\t\r\n"))
            return false;
    return length > sizeof(vn_point) && memchr(bytes->data, '\n', length);
}

static vn_status parse(const scan_format *named, const vn_reading *reading, vn_error *error)
{
    const vn_bytes *bytes = reading->bytes;
    for (size_t i = 0; i < VN_COUNT(signatures); i++) {
        const size_t length = strlen(signatures[i].start);
        if (bytes->size < length || memcmp(bytes->data, signatures[i].start, length) != 0)
            continue;
        if (signatures[i].refusal)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: is %s", reading->name, signatures[i].refusal);
        return signatures[i].parse(reading, error);
    }
    if (strstr(named->extension, ".bin") && starts_as_text(bytes))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is text, not binary floats; if it is a table of points, name it .txt",
                       reading->name);
    return named->parse(reading, error);
}

/* A map's cloud lies wholly far from the origin, and is small beside that distance. */
static void warn_of_map_coordinates(const vn_reading *reading)
{
    const float far = 1e5F;
    const size_t fewest = 5;
    const vn_scan *scan = reading->scan;
    float nearest = INFINITY;
    float farthest = 0;
    for (size_t i = 0; i < scan->count && nearest > far; i++) {
        const float reach = fmaxf(fabsf(scan->points[i].x), fabsf(scan->points[i].y));
        nearest = fminf(nearest, reach);
        farthest = isfinite(reach) ? fmaxf(farthest, reach) : farthest;
    }
    if (scan->count >= fewest && nearest > far && nearest <= farthest && farthest < 1.05F * nearest)
        vn_notice(reading->reporter,
                  "%s: lies %.0f km from its origin, as a georeferenced cloud does, where float32 rounds to %.2g m and "
                  "no detector looks; subtract the sensor's position from the points, as PDAL's filters.transformation "
                  "can",
                  reading->name, nearest / 1000, nextafterf(farthest, INFINITY) - farthest);
}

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
    static const char *const recordings[] = {".bag", ".db3", ".mcap"};
    for (size_t i = 0; i < VN_COUNT(recordings); i++)
        if (vn_field_ends_with(vn_field_of(name), recordings[i]))
            return VN_FAIL(error, VN_BAD_INPUT, "%s: is a ROS recording; give it to `voxelnet-ros detect` or `extract`",
                           name);

    char known[VN_COUNT(formats) * 16];
    size_t length = 0;
    for (size_t i = 0; i + 1 < VN_COUNT(formats); i++)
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

    vn_status status = parse(format, &reading, error);
    if (status == VN_OK)
        warn_of_map_coordinates(&reading);
    else
        vn_scan_free(scan);
    return status;
}

vn_status vn_scan_load(const char *path, const vn_scan_options *options, vn_scan *scan, vn_error *error)
{
    *scan = (vn_scan){0};
    if (options)
        VN_TRY(VN_CHECK_RESERVED(options, error));
    if (!format_of(path))
        return access(path, F_OK) == 0 ? unknown_format(path, error) : vn_io_error(path, "open", error);

    vn_bytes bytes;
    VN_TRY(vn_file_load_within(path, VN_MAX_SCAN_BYTES, options ? options->memory : 0, &bytes, error));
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
    VN_ENTER(error, points);
    *points = (vn_points){0};
    VN_REQUIRE(error, path);

    vn_scan scan;
    vn_status status = vn_scan_load(path, options, &scan, error);
    *points = vn_scan_points(&scan);
    return status;
}

void vn_points_free(vn_points *points)
{
    if (!points)
        return;

    free((void *)points->data);
    *points = (vn_points){0};
}
