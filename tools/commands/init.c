/* voxelnet init: a model file with no training. */
#include "tools/commands.h"
#include "tools/models.h"
#include "tools/outputs.h"

static vn_status make_model(const vn_options *options, vn_console *console, vn_model **model, vn_error *error)
{
    if (options->model)
        return vn_model_open(options, console, model, error);

    vn_model_choice choice;
    VN_TRY(vn_model_choose(options, console, &choice, error));
    return vn_model_start(&choice, options->seed, console, model, error);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    vn_model *model = NULL;
    VN_TRY(vn_check_replaceable(options->output, "init", error));
    VN_TRY(make_model(options, console, &model, error));

    vn_model_extras untrained = {.key = VN_MADE_BY_KEY, .text = "init"};
    vn_status status = vn_model_save(model, options->output, options->model ? NULL : &untrained, error);
    if (status == VN_OK && options->given[OPTION_JSON])
        status = vn_print_json(console,
                               json_pack("{so sI}", "output", vn_json_text(options->output), "parameters",
                                         (json_int_t)model->network.graph.parameter_count),
                               error);
    else if (status == VN_OK)
        vn_print("%s: %s, %zu parameters\n", options->output, model->config.name, model->network.graph.parameter_count);
    vn_model_free(model);
    return status;
}

const vn_command vn_init_command = {
    .usage.name = "init",
    .usage.summary = "write an untrained model",
    .usage.help = "With --model it keeps that file's weights instead, and stores the configuration\n"
                  "with them: for a file from PyTorch, or to fix a range or a sensor in a model.\n\n"
                  "  voxelnet init --preset paper -o untrained.safetensors\n",
    .usage.output = {"MODEL", "the model file to write"},
    .usage.required = {OPTION_OUTPUT},
    .usage.optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_SEED, VN_SPACE_OPTIONS, OPTION_THREADS,
                       OPTION_JSON},
    .run = run,
};
