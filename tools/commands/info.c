/* voxelnet info: what is in a file. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/points.h"
#include "datasets/checks/spread.h"
#include "datasets/dataset.h"
#include "datasets/points/points.h"
#include "datasets/store/source.h"
#include "tools/commands.h"
#include "tools/models.h"
#include "tools/shipped.h"
#include "voxelnet/heads/learning.h"
#include "voxelnet/train/run.h"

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
        if (!vn_point_has_place(point))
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
    vn_print("%s\n  points     %zu", path, summary->count);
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

/* A model file, or a run's checkpoint. */
typedef struct {
    vn_origin origin;
    size_t tensors;
    uint64_t bytes;
    vn_model *model;  /* NULL if nothing says which network the tensors are for */
    vn_run_state run; /* zeros, unless the file is a checkpoint */
} model_file;

static vn_status read_header(model_file *file, vn_error *error)
{
    vn_safetensors opened;
    vn_status status = vn_safetensors_open_from(file->origin, &opened, error);
    file->tensors = json_object_size(opened.header) - (json_object_get(opened.header, "__metadata__") != NULL);
    file->bytes = opened.file.size;
    bool has_state = vn_safetensors_metadata(&opened, VN_RUN_STATE_KEY) != NULL;
    vn_safetensors_close(&opened);

    return status == VN_OK && has_state ? vn_checkpoint_read_state(file->origin.path, &file->run, error) : status;
}

static vn_status read_model(model_file *file, const vn_options *options, vn_console *console, vn_error *error)
{
    vn_config config;
    bool found = false;
    VN_TRY(vn_model_read_config(file->origin, &config, &found, error));
    if (!found && !options->preset && !options->config)
        return VN_OK;

    vn_options as_model = *options;
    as_model.model = file->origin.path;
    return vn_model_open(&as_model, console, &file->model, error);
}

static json_t *config_json(const vn_config *config, vn_error *error)
{
    char *text = vn_config_print(config, false, error);
    json_t *json = text ? json_loads(text, 0, NULL) : NULL;
    free(text);
    return json;
}

static json_t *with_network(json_t *json, const vn_model *model, vn_error *error)
{
    const vn_config *config = &model->config;
    json_t *classes = json_array();
    for (size_t i = 0; i < config->class_count; i++)
        classes = vn_json_append(classes, json_string(config->classes[i].name));

    const vn_grid grid = vn_config_grid(config);
    json = vn_json_set(json, "classes", classes);
    json = vn_json_set(json, "grid",
                       vn_json_counts((size_t[]){grid.padded[VN_X], grid.padded[VN_Y], grid.padded[VN_Z]}, 3));
    json = vn_json_set(json, "parameters", vn_json_count(model->network.graph.parameter_count));
    return vn_json_set(json, "config", config_json(config, error));
}

static json_t *file_json(const model_file *file, vn_error *error)
{
    json_t *json = vn_json_set(json_object(), "file", vn_json_text(file->origin.path));
    json = vn_json_set(json, "tensors", vn_json_count(file->tensors));
    json = vn_json_set(json, "bytes", vn_json_count((size_t)file->bytes));
    if (file->run.steps) {
        json = vn_json_set(json, "step", vn_json_count(file->run.step));
        json = vn_json_set(json, "steps", vn_json_count(file->run.steps));
    }
    return file->model ? with_network(json, file->model, error) : vn_json_set(json, "config", json_null());
}

static void print_classes(const vn_config *config)
{
    for (const vn_class_config *class = config->classes; class < config->classes + config->class_count; class ++) {
        vn_print("  %-10s %s", class == config->classes ? "classes" : "", class->name);
        if (vn_head_has_anchors(config))
            printf(": anchors of %g x %g x %g m, at z = %g", class->size[0], class->size[1], class->size[2], class->z);
        if (vn_config_tasks(config) > 1)
            printf(", in task %zu", class->task);
        printf("\n");
    }
}

static void print_sensor(const vn_config *config)
{
    const vn_sensor *sensor = &config->sensor;
    printf("  sensor     height %g m, rotation %g,%g,%g, ", sensor->height, sensor->rotation[0], sensor->rotation[1],
           sensor->rotation[2]);
    if (vn_config_uses_intensity(config))
        printf("intensity 0 to %g\n", sensor->intensity_scale);
    else
        printf("no intensity\n");

    const vn_sensor_parts parts = vn_config_estimated(config);
    vn_listing estimated = {0};
    if (parts.height)
        vn_listing_add(&estimated, "height");
    if (parts.tilt)
        vn_listing_add(&estimated, "tilt");
    if (parts.intensity_scale)
        vn_listing_add(&estimated, "intensity scale");
    if (vn_any_part(parts))
        printf("  estimates  %s from each scan\n", estimated.text);
    if (config->extra_features[0])
        vn_print("  features   %s\n", config->extra_features);
    if (config->sweeps > 1)
        printf("  sweeps     %zu\n", config->sweeps);
}

static void print_network(const vn_model *model)
{
    const vn_config *config = &model->config;
    vn_print("  name       %s\n  head       %s%s\n", config->name, vn_head_kind_of(config)->name,
             vn_head_has_velocity(config) ? ", with velocity" : "");
    print_classes(config);

    const double *voxel = config->voxels.size;
    const vn_grid grid = vn_config_grid(config);
    printf("  range      %s\n", vn_range_text(config->range).text);
    printf("  grid       %zu x %zu x %zu voxels of %g x %g x %g m\n", grid.padded[VN_X], grid.padded[VN_Y],
           grid.padded[VN_Z], voxel[0], voxel[1], voxel[2]);
    print_sensor(config);
    printf("  parameters %zu, verified\n", model->network.graph.parameter_count);
}

static void print_file(const model_file *file)
{
    vn_print("%s\n  file       %zu tensors, %s\n", file->origin.path, file->tensors,
             vn_size_text((size_t)file->bytes).text);
    if (file->run.steps)
        printf("  step       %zu of %zu\n", file->run.step, file->run.steps);
    if (file->model)
        print_network(file->model);
    else
        printf("  network    not stated; name it with --preset or --config to verify the tensors\n");
}

/* Fails, printing nothing, unless the tensors are whole and fit the configuration. */
static vn_status describe_model(const char *path, const vn_options *options, vn_console *console, vn_error *error)
{
    model_file file = {0};
    vn_path checkpoint;
    VN_TRY(vn_model_origin(path, &file.origin, error));
    if (!vn_is_shipped(path) && vn_is_folder(path)) {
        VN_TRY(vn_path_format(&checkpoint, error, "%s/" VN_CHECKPOINT_FILE, path));
        if (access(checkpoint.text, F_OK) != 0)
            return VN_FAIL(
                error, VN_BAD_INPUT,
                "%s: is a folder with no run's checkpoint; name a file, or for a data set use `voxelnet check`", path);
        file.origin.path = checkpoint.text;
    }
    VN_TRY(read_header(&file, error));
    VN_TRY(read_model(&file, options, console, error));

    vn_status status = VN_OK;
    if (options->given[OPTION_JSON])
        status = vn_print_json(console, file_json(&file, error), error);
    else
        print_file(&file);
    vn_model_free(file.model);
    return status;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    for (size_t i = 0; i < options->operand_count; i++) {
        const char *path = options->operands[i];
        const bool is_model =
            vn_is_shipped(path) || vn_is_folder(path) || vn_field_ends_with(vn_field_of(path), ".safetensors");
        VN_TRY((is_model ? describe_model : describe_cloud)(path, options, console, error));
        VN_TRY(vn_flush_output(error));
    }
    return VN_OK;
}

const vn_command vn_info_command = {
    .usage.name = "info",
    .usage.operands = "FILE...",
    .usage.summary = "describe a point cloud or a model",
    .usage.help = "Describes point clouds as they are stored: .bin, .pcd.bin, .pcd, .ply, .npy,\n"
                  ".las, .xyz, .txt or .csv. Describes a model, or a run's folder, and verifies\n"
                  "its tensors. --preset or --config says which network a file of bare weights\n"
                  "is. The built-in model goes by the name `shipped`.\n\n"
                  "  voxelnet info scan.pcd run/best.safetensors\n",
    .usage.optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_JSON},
    .run = run,
};
