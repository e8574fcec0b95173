#include "tools/model_info.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/json.h"
#include "tools/models.h"
#include "tools/shipped.h"
#include "voxelnet/train/run.h"

typedef struct {
    vn_origin origin;
    size_t tensors;
    uint64_t bytes;
    vn_model *model;  /* NULL if nothing says which network the tensors are for */
    vn_run_state run; /* zeros, unless the file is a checkpoint */
} model_file;

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool vn_is_model(const char *path)
{
    const char *extension = strrchr(path, '.');
    return vn_is_shipped(path) || is_folder(path) || (extension && strcasecmp(extension, ".safetensors") == 0);
}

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
                       json_pack("[III]", (json_int_t)grid.padded[VN_X], (json_int_t)grid.padded[VN_Y],
                                 (json_int_t)grid.padded[VN_Z]));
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

static void print_network(const vn_model *model)
{
    const vn_config *config = &model->config;
    printf("  name       %s\n", config->name);
    for (const vn_class_config *class = config->classes; class < config->classes + config->class_count; class ++)
        printf("  %-10s %s: anchors of %g x %g x %g m, at z = %g\n", class == config->classes ? "classes" : "",
               class->name, class->size[0], class->size[1], class->size[2], class->z);

    const double *voxel = config->voxels.size;
    const vn_sensor *sensor = &config->sensor;
    const vn_grid grid = vn_config_grid(config);
    printf("  range      %s\n", vn_range_text(config->range).text);
    printf("  grid       %zu x %zu x %zu voxels of %g x %g x %g m\n", grid.padded[VN_X], grid.padded[VN_Y],
           grid.padded[VN_Z], voxel[0], voxel[1], voxel[2]);
    printf("  sensor     height %g m, rotation %g,%g,%g, ", sensor->height, sensor->rotation[0], sensor->rotation[1],
           sensor->rotation[2]);
    if (sensor->intensity_scale == VN_NO_INTENSITY)
        printf("no intensity\n");
    else
        printf("intensity 0 to %g\n", sensor->intensity_scale);
    printf("  parameters %zu, verified\n", model->network.graph.parameter_count);
}

static void print_file(const model_file *file)
{
    printf("%s\n  file       %zu tensors, %s\n", file->origin.path, file->tensors,
           vn_size_text((size_t)file->bytes).text);
    if (file->run.steps)
        printf("  step       %zu of %zu\n", file->run.step, file->run.steps);
    if (file->model)
        print_network(file->model);
    else
        printf("  network    not stated; name it with --preset or --config to verify the tensors\n");
}

vn_status vn_describe_model(const char *path, const vn_options *options, vn_console *console, vn_error *error)
{
    model_file file = {0};
    vn_path checkpoint;
    VN_TRY(vn_model_origin(path, &file.origin, error));
    if (!vn_is_shipped(path) && is_folder(path)) {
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
