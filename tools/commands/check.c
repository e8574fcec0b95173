/* voxelnet check: whether a data set is fit to train on, and a configuration that suits it. */
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/checking/checking.h"
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/models.h"

/* The library is given the configuration whole, with the options laid over it as for every other command. */
static vn_status check_data(const vn_options *options, vn_console *console, vn_check_report **report, vn_error *error)
{
    vn_model_choice choice;
    VN_TRY(vn_model_choose(options, console, &choice, error));
    char *config = vn_config_print(&choice.config, false, error);
    if (!config)
        return VN_NO_MEMORY;

    const vn_check_options asked = {.split = options->split,
                                    .val_split = options->val_split,
                                    .model = choice.weights.path,
                                    .model_data = choice.weights.data,
                                    .model_size = choice.weights.size,
                                    .config = config,
                                    .classes = options->class_names,
                                    .class_count = options->classes.count,
                                    .keep_range = options->given[OPTION_RANGE],
                                    .keep_intensity_scale = options->given[OPTION_INTENSITY_SCALE],
                                    .keep_height = options->given[OPTION_SENSOR_HEIGHT],
                                    .keep_rotation = options->given[OPTION_SENSOR_ROTATION],
                                    .reporter = &console->reporter};

    vn_dataset *data = NULL;
    vn_status status = vn_data_open(options, console, &data, error);
    if (status == VN_OK)
        status = vn_dataset_check(data, &asked, report, error);
    vn_dataset_close(data);
    free(config);
    return status;
}

static vn_status conclude(const vn_options *options, vn_console *console, vn_check_report *report, vn_error *error)
{
    if (options->plot)
        VN_TRY(vn_check_plots_draw(vn_examination_of(report), options->plot, console, error));
    if (options->output)
        VN_TRY(vn_check_fit(report, options->output, error));

    vn_console_clear(console);
    if (options->given[OPTION_JSON])
        vn_print_json_text(report->json);
    else
        vn_check_report_print(report, options->output);
    VN_TRY(vn_flush_output(error));
    return report->trainable ? VN_OK
                             : VN_FAIL(error, VN_BAD_INPUT, "%s: cannot be trained on as it is", options->operands[0]);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    struct stat about;
    if (options->output && lstat(options->output, &about) == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is there already, and is not overwritten; remove it or name another",
                       options->output);

    vn_check_report *report = NULL;
    VN_TRY(check_data(options, console, &report, error));
    vn_status status = conclude(options, console, report, error);
    vn_check_free(report);
    return status;
}

const vn_command vn_check_command = {
    .usage.name = "check",
    .usage.operands = "DATA...",
    .usage.summary = "say whether a data set is fit to train on",
    .usage.help = "Holds the training frames against a configuration, and names each problem with\n"
                  "its remedy. The last line is the verdict. The exit status is 1 only if there is\n"
                  "nothing to learn. --plot draws the frames with their labels.\n\n"
                  "  voxelnet check site/ -o site.json --plot frames.png\n"
                  "  voxelnet train site/ --config site.json -o run\n",
    .usage.output = {"FILE", "a new file for a configuration fitted to the data"},
    .usage.optional = {OPTION_OUTPUT, OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_CLASSES, OPTION_CLASS_MAP,
                       OPTION_SWEEPS, OPTION_SPLIT, OPTION_VAL_SPLIT, OPTION_PLOT, VN_SPACE_OPTIONS, OPTION_JSON,
                       OPTION_CACHE},
    .run = run,
};
