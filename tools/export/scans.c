/* Scans as binary PCD and as NumPy arrays: a header, and then a row of floats for each point. */
#include <string.h>

#include "core/points.h"
#include "tools/export/export.h"

enum {
    HEADER_SIZE = 1024,
    NPY_HEADER_SIZE = 128,
    CHUNK_FLOATS = 4096,
};

static size_t count_finite(const vn_cloud *cloud)
{
    size_t count = 0;
    for (size_t i = 0; i < cloud->count; i++)
        count += vn_point_has_place(&cloud->points[i]);
    return count;
}

/* `own` is 3, or 4 with the intensity. */
static vn_status put_rows(vn_writer *writer, const vn_cloud *cloud, size_t own, vn_error *error)
{
    float chunk[CHUNK_FLOATS];
    size_t filled = 0;
    for (size_t i = 0; i < cloud->count; i++) {
        if (!vn_point_has_place(&cloud->points[i]))
            continue;
        if (filled + own + cloud->extra_count > CHUNK_FLOATS) {
            VN_TRY(vn_writer_put(writer, chunk, filled * sizeof(float), error));
            filled = 0;
        }
        memcpy(chunk + filled, &cloud->points[i], own * sizeof(float));
        filled += own;
        for (size_t extra = 0; extra < cloud->extra_count; extra++)
            chunk[filled++] = cloud->extras[i * cloud->extra_count + extra];
    }
    return vn_writer_put(writer, chunk, filled * sizeof(float), error);
}

static vn_status save(const vn_path *path, const char *header, size_t size, const vn_cloud *cloud, size_t own,
                      vn_error *error)
{
    vn_writer writer;
    VN_TRY(vn_writer_open(path->text, &writer, error));
    const vn_status status = vn_writer_put(&writer, header, size, error);
    return vn_writer_close(&writer, status == VN_OK ? put_rows(&writer, cloud, own, error) : status, error);
}

vn_status vn_export_pcd(const vn_export *export, const char *subfolder, const vn_named_cloud *scan, vn_error *error)
{
    char extras[2 * VN_NAME_SIZE + 1];
    snprintf(extras, sizeof extras, "%s%s", scan->cloud.extra_count ? "," : "", export->extra_features);
    for (char *letter = extras; *letter; letter++)
        *letter = (char)(*letter == ',' ? ' ' : *letter == ' ' ? '_' : *letter);

    const size_t own = scan->has_intensity ? 4 : 3;
    const size_t count = count_finite(&scan->cloud);
    const int each = 2 * (int)(own + scan->cloud.extra_count);
    _Static_assert(VN_MAX_EXTRAS == 8, "the header has words for twelve fields");
    char header[HEADER_SIZE];
    const int size = snprintf(header, sizeof header,
                              "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS x y z%s%s\nSIZE%.*s\n"
                              "TYPE%.*s\nCOUNT%.*s\nWIDTH %zu\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS %zu\n"
                              "DATA binary\n",
                              scan->has_intensity ? " intensity" : "", extras, each, " 4 4 4 4 4 4 4 4 4 4 4 4", each,
                              " F F F F F F F F F F F F", each, " 1 1 1 1 1 1 1 1 1 1 1 1", count, count);

    vn_path path;
    VN_TRY(vn_export_path(export, subfolder, scan->name, ".pcd", &path, error));
    return save(&path, header, (size_t)size, &scan->cloud, own, error);
}

vn_status vn_export_npy(const vn_export *export, const char *subfolder, const vn_named_cloud *scan, vn_error *error)
{
    enum {
        PREAMBLE = 10
    };
    char about[NPY_HEADER_SIZE - PREAMBLE];
    snprintf(about, sizeof about, "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu, %zu), }",
             count_finite(&scan->cloud), 4 + scan->cloud.extra_count);
    char header[NPY_HEADER_SIZE + 1] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, sizeof about, 0};
    snprintf(header + PREAMBLE, sizeof about + 1, "%-*s\n", (int)sizeof about - 1, about);

    vn_path path;
    VN_TRY(vn_export_path(export, subfolder, scan->name, ".npy", &path, error));
    return save(&path, header, NPY_HEADER_SIZE, &scan->cloud, 4, error);
}
