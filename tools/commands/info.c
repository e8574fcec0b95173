/* voxelnet info: what is in a file. */
#include <math.h>

#include "datasets/checks/spread.h"
#include "datasets/dataset.h"
#include "datasets/points/points.h"
#include "tools/commands.h"
#include "tools/model_info.h"

/* Of the points with finite x, y and z. What has no value, as in an empty cloud, is NAN. */
typedef struct {
    size_t count;
    float low[3], high[3], mean[3];
    float min_intensity, max_intensity;
} cloud_summary;

static cloud_summary summarise(const vn_scan *scan)
{
    cloud_summary summary = {
        .low = {NAN, NAN, NAN}, .high = {NAN, NAN, NAN}, .min_intensity = NAN, .max_intensity = NAN};
    double sums[3] = {0};
    for (size_t i = 0; i < scan->count; i++) {
        const vn_point *point = &scan->points[i];
        if (!isfinite(point->x) || !isfinite(point->y) || !isfinite(point->z))
            continue;

        summary.count++;
        const float place[3] = {point->x, point->y, point->z};
        for (size_t axis = 0; axis < 3; axis++) {
            summary.low[axis] = fminf(summary.low[axis], place[axis]);
            summary.high[axis] = fmaxf(summary.high[axis], place[axis]);
            sums[axis] += place[axis];
        }
        if (scan->has_intensity && isfinite(point->intensity)) {
            summary.min_intensity = fminf(summary.min_intensity, point->intensity);
            summary.max_intensity = fmaxf(summary.max_intensity, point->intensity);
        }
    }

    for (size_t axis = 0; axis < 3; axis++)
        summary.mean[axis] = summary.count ? (float)(sums[axis] / (double)summary.count) : NAN;
    return summary;
}

static json_t *cloud_json(const char *path, const vn_scan *scan, const cloud_summary *summary)
{
    json_t *json = vn_json_set(json_object(), "file", vn_json_text(path));
    json = vn_json_set(json, "points", vn_json_count(summary->count));
    json = vn_json_set(json, "not_finite", vn_json_count(scan->count - summary->count));
    json = vn_json_set(json, "mean", vn_json_triple(summary->mean[0], summary->mean[1], summary->mean[2]));
    json = vn_json_set(json, "min", vn_json_triple(summary->low[0], summary->low[1], summary->low[2]));
    json = vn_json_set(json, "max", vn_json_triple(summary->high[0], summary->high[1], summary->high[2]));
    json = vn_json_set(json, "min_intensity", vn_json_float(summary->min_intensity));
    return vn_json_set(json, "max_intensity", vn_json_float(summary->max_intensity));
}

static void print_cloud(const char *path, const vn_scan *scan, const cloud_summary *summary)
{
    printf("%s\n  points     %zu", path, summary->count);
    if (summary->count < scan->count)
        printf(", and %zu that are not finite", scan->count - summary->count);
    printf("\n");
    if (summary->count == 0)
        return;

    for (int axis = 0; axis < 3; axis++)
        printf("  %-10c %.2f to %.2f, mean %.2f\n", 'x' + axis, vn_rounded(summary->low[axis], 2),
               vn_rounded(summary->high[axis], 2), vn_rounded(summary->mean[axis], 2));
    if (isnan(summary->max_intensity))
        printf("  intensity  none\n");
    else
        printf("  intensity  %g to %g\n", summary->min_intensity, summary->max_intensity);
}

static vn_status describe_cloud(const char *path, const vn_options *options, vn_console *console, vn_error *error)
{
    if (vn_is_dataset(path))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is an archive; for a data set use `voxelnet check`", path);

    vn_scan scan;
    VN_TRY(vn_scan_load(path, &(vn_scan_options){.reporter = &console->reporter}, &scan, error));
    const cloud_summary summary = summarise(&scan);

    vn_status status = VN_OK;
    if (options->given[OPTION_JSON])
        status = vn_print_json(console, cloud_json(path, &scan, &summary), error);
    else
        print_cloud(path, &scan, &summary);
    vn_scan_free(&scan);
    return status;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    for (size_t i = 0; i < options->operand_count; i++) {
        const char *path = options->operands[i];
        VN_TRY((vn_is_model(path) ? vn_describe_model : describe_cloud)(path, options, console, error));
        VN_TRY(vn_flush_output(error));
    }
    return VN_OK;
}

const vn_command vn_info_command = {
    .usage.name = "info",
    .usage.operands = "FILE...",
    .usage.summary = "describe a point cloud or a model",
    .usage.help = "Describes point clouds as they are stored: .bin, .pcd.bin, .pcd, .ply, .npy,\n"
                  ".xyz, .txt or .csv. Describes a model, or a run's folder, and verifies its\n"
                  "tensors. --preset or --config says which network a file of bare weights is.\n"
                  "The built-in model goes by the name `shipped`.\n\n"
                  "  voxelnet info scan.pcd run/best.safetensors\n",
    .usage.optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_JSON},
    .run = run,
};
