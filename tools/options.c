#include "tools/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <popt.h>

#include "core/system.h"
#include "datasets/labels/nuscenes.h"
#include "tools/spelling.h"

typedef struct {
    const char *name;
    const char *help;
    vn_value_rule rule;
    vn_value_parser *parse; /* NULL for an option without a value */
    size_t offset;          /* of the value in vn_options */
    const char *usual;      /* the default, as it would be typed */
} option_row;

#define VALUE(kind, field, ...) .rule = {.form = __VA_ARGS__}, .parse = vn_parse_##kind, offsetof(vn_options, field)
#define WITHIN(least, most) .low = (least), .high = (most)

/* clang-format off */
static const option_row table[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", "where to write",
        VALUE(text, output, "PATH")},
    [OPTION_PRESET] = {"preset", "a built-in configuration, such as lite or paper",
        VALUE(text, preset, "NAME")},
    [OPTION_CONFIG] = {"config", "JSON with the keys to change in a preset, or in the model's configuration",
        VALUE(text, config, "FILE")},
    [OPTION_MODEL] = {"model", "a model in safetensors, or `shipped` for the built-in one",
        VALUE(text, model, "FILE")},
    [OPTION_CALIB] = {"calib", "KITTI calibration; also crops scans to the camera's view",
        VALUE(text, calib, "FILE")},
    [OPTION_FORMAT] = {"format", "text, kitti or nuscenes for results, or a data set to correct: openpcdet, "
                                 "labelcloud, sustechpoints or datumaro",
        VALUE(choice, format, "NAME", .words = "text|kitti|openpcdet|labelcloud|sustechpoints|datumaro|nuscenes"), "text"},
    [OPTION_MIN_SCORE] = {"min-score", "leave out boxes that score less, from 0 to 1",
        VALUE(numbers, min_score, "SCORE", WITHIN(0, 1))},
    [OPTION_PLOT] = {"plot", "draw one picture, or a folder with one for each frame",
        VALUE(plot, plot, "PNG|DIR")},
    [OPTION_LABELS] = {"labels", "the scan's labels, for --plot to draw too",
        VALUE(text, labels, "FILE")},
    [OPTION_TRACK] = {"track", .help = "take the scans as a sequence, and give each object an id and a velocity"},
    [OPTION_TIMES] = {"times", "for --track, a line a scan: its time in seconds, or its date stamp",
        VALUE(text, times, "FILE")},
    [OPTION_RATE] = {"rate", "scans a second, in place of --times",
        VALUE(numbers, rate, "HZ", WITHIN(0.001, 1000)), "10"},
    [OPTION_POSES] = {"poses", "for --track, a line a scan: its 3x4 sensor-to-world matrix by rows",
        VALUE(text, poses, "FILE")},
    [OPTION_SPLIT] = {"split", "the frames to use: a name in ImageSets/ or a file of ids",
        VALUE(text, split, "SPLIT")},
    [OPTION_VAL_SPLIT] = {"val-split", "the frames to score while training (default: val)",
        VALUE(text, val_split, "SPLIT")},
    [OPTION_BATCH] = {"batch", "scans in a step, on each rank if there are several",
        VALUE(count, batch, "N", WITHIN(1, VN_MAX_BATCH))},
    [OPTION_STEPS] = {"steps", "steps to train for in all, also on resuming",
        VALUE(count, steps, "N", WITHIN(1, 1e9))},
    [OPTION_EPOCHS] = {"epochs", "passes over the frames, in place of --steps",
        VALUE(count, epochs, "N", WITHIN(1, 1e6))},
    [OPTION_NO_AUGMENT] = {"no-augment", .help = "train on the frames as they are"},
    [OPTION_SYNC_NORMS] = {"sync-norms", .help = "under mpirun, normalise over the scans of all ranks together"},
    [OPTION_PASTE_FROM] = {"paste-from", "take the objects to paste from this data set; repeat it for one in parts",
        VALUE(paths, paste_from, "DATA")},
    [OPTION_CHECKPOINT] = {"checkpoint", "what to recompute rather than keep in memory",
        VALUE(choice, checkpoint, "auto|none|block"), "auto"},
    [OPTION_MEMORY] = {"memory", "the most that the process may hold, or with a GPU hold on it, such as 512M or 2G (default: 90% of what is available)",
        VALUE(size, memory, "SIZE", WITHIN(1, (double)SIZE_MAX))},
    [OPTION_RESUME] = {"resume", .help = "go on from the run's last checkpoint"},
    [OPTION_SAVE_EVERY] = {"save-every", "the time between checkpoints; 0 saves at every step",
        VALUE(numbers, save_every, "SECONDS", WITHIN(0, 1e9)), "300"},
    [OPTION_VAL_EVERY] = {"val-every", "the steps between scorings of the val split; 0 for none",
        VALUE(count, val_every, "STEPS", WITHIN(0, 1e9))},
    [OPTION_RESULTS] = {"results", "a folder or archive with a file for each frame, the output of detect --json, "
                                   "or nuScenes' results file",
        VALUE(text, results, "PATH")},
    [OPTION_METRIC] = {"metric", "the one that suits the labels, or nuScenes' mAP and NDS",
        VALUE(choice, metric, "auto|nuscenes"), "auto"},
    [OPTION_IOU] = {"iou", "the overlap that a match needs in the lidar frame: a number, or a list such as "
                           "Car=0.7,Bus=0.6 (default: 0.5)",
        VALUE(ious, iou, "IOU", WITHIN(0.001, 0.999))},
    [OPTION_CLASSES] = {"classes", "the classes to learn, to score or to find, by the labels' names",
        VALUE(classes, classes, "A,B,C")},
    [OPTION_CLASS_MAP] = {"class-map", "rename labels; FROM may end in *, and TO may be `ignore`",
        VALUE(text, class_map, "FROM=TO,...")},
    [OPTION_SWEEPS] = {"sweeps", "for nuScenes, join so many sweeps into each frame, counting its own",
        VALUE(count, sweeps, "N", WITHIN(1, VN_MAX_SWEEPS))},
    [OPTION_FRAMES] = {"frames", "the number of frames",
        VALUE(count, frames, "N", WITHIN(1, 1e6)), "100"},
    [OPTION_BEAMS] = {"beams", "the lidar's beams: 64, 32 or 16",
        VALUE(count, beams, "N", WITHIN(16, 128)), "64"},
    [OPTION_VARIED] = {"varied", .help = "give each frame its own lidar, mounting and surroundings"},
    [OPTION_BACKWARD] = {"backward", "the loss's gradient for the outputs, in safetensors, to run backward from",
        VALUE(text, backward, "FILE")},
    [OPTION_JSON] = {"json", .help = "print results as JSON, one object a line"},
    [OPTION_THREADS] = {"threads", "threads to work with (default: OMP_NUM_THREADS, or the processors available)",
        VALUE(count, threads, "N", WITHIN(1, 1024))},
    [OPTION_SEED] = {"seed", "the seed of all random numbers",
        VALUE(whole, seed, "N", WITHIN(0, (double)UINT64_MAX)), "0"},
    [OPTION_DEVICE] = {"device", "what to compute on",
        VALUE(choice, device, "cpu|cuda|opencl"), "cpu"},
    [OPTION_PRECISION] = {"precision", "the number format of the values between layers",
        VALUE(choice, precision, "f32|bf16"), "f32"},
    [OPTION_RANGE] = {"range", "the space to look in, in metres: x forward, y left, z up",
        VALUE(range, range, "X0,Y0,Z0,X1,Y1,Z1", WITHIN(-1e4, 1e4))},
    [OPTION_SENSOR] = {"sensor", "estimate the mounting from each scan, or keep the model's (default: as the model says)",
        VALUE(choice, sensor_source, "auto|fixed")},
    [OPTION_INTENSITY_SCALE] = {"intensity-scale", "the stored intensity of the brightest return, such as 255; or none",
        VALUE(scale, sensor.intensity_scale, "MAX", WITHIN(1e-6, VN_NO_INTENSITY))},
    [OPTION_SENSOR_HEIGHT] = {"sensor-height", "the sensor's height above the ground",
        VALUE(numbers, sensor.height, "METRES", WITHIN(-100, 100))},
    [OPTION_SENSOR_ROTATION] = {"sensor-rotation", "how the sensor is mounted, in degrees",
        VALUE(numbers, sensor.rotation, "ROLL,PITCH,YAW", WITHIN(-360, 360))},
    [OPTION_CACHE] = {"cache", "where to keep data sets once read (default: $XDG_CACHE_HOME/voxelnet, or "
                               "~/.cache/voxelnet)",
        VALUE(text, cache, "DIR")},
    [OPTION_HELP] = {"help", .help = "show this help"},
};
/* clang-format on */

/* Two ways to say one thing. */
static const vn_option rivals[][2] = {
    {OPTION_PRESET, OPTION_CONFIG},
    {OPTION_STEPS, OPTION_EPOCHS},
    {OPTION_TIMES, OPTION_RATE},
    {OPTION_MODEL, OPTION_RESULTS},
};

/* The options of one command, as popt takes them. A row of zeros ends them. */
typedef struct {
    struct poptOption rows[OPTION_COUNT];
    char help[OPTION_COUNT][160];
    size_t count;
} popt_table;

static void add_option(popt_table *popt, const vn_usage *usage, vn_option option)
{
    static const char letters[OPTION_COUNT] = {[OPTION_OUTPUT] = 'o', [OPTION_HELP] = 'h'};
    const option_row *row = &table[option];
    const bool own_words = option == OPTION_OUTPUT && usage->output.form;

    char *help = popt->help[option];
    if (row->usual)
        snprintf(help, sizeof popt->help[option], "%s (default: %s)", row->help, row->usual);
    else
        snprintf(help, sizeof popt->help[option], "%s", own_words ? usage->output.help : row->help);

    popt->rows[popt->count++] = (struct poptOption){
        .longName = row->name,
        .shortName = letters[option],
        .argInfo = row->parse ? POPT_ARG_STRING : POPT_ARG_NONE,
        .val = (int)option,
        .descrip = help,
        .argDescrip = own_words ? usage->output.form : row->rule.form,
    };
}

static void list_options(const vn_usage *usage, popt_table *popt)
{
    *popt = (popt_table){0};
    for (const vn_option *option = usage->required; *option; option++)
        add_option(popt, usage, *option);
    for (const vn_option *option = usage->optional; *option; option++)
        add_option(popt, usage, *option);
    add_option(popt, usage, OPTION_HELP);
}

void vn_options_print_help(const vn_usage *usage)
{
    popt_table popt;
    list_options(usage, &popt);

    char synopsis[256];
    int length = snprintf(synopsis, sizeof synopsis, "voxelnet %s%s%s", usage->name, usage->operands ? " " : "",
                          usage->operands ? usage->operands : "");
    for (size_t i = 0; usage->required[i]; i++)
        length += snprintf(synopsis + length, sizeof synopsis - (size_t)length, " --%s %s", popt.rows[i].longName,
                           popt.rows[i].argDescrip);
    snprintf(synopsis + length, sizeof synopsis - (size_t)length, " [OPTION...]");

    poptContext parser = poptGetContext(NULL, 0, (const char *[]){NULL}, popt.rows, POPT_CONTEXT_KEEP_FIRST);
    poptSetOtherOptionHelp(parser, synopsis);
    poptPrintHelp(parser, stdout, 0);
    poptFreeContext(parser);
    printf("\n%s", usage->help);
}

static vn_status set_value(vn_options *options, vn_option option, const char *text, vn_error *error)
{
    const option_row *row = &table[option];
    if (strncmp(text, "--", 2) == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "--%s needs a value before %s", row->name, text);

    char *kept = vn_pool_take(&options->strings, strlen(text) + 1, 1);
    VN_TRY(vn_pool_status(&options->strings, error));
    memcpy(kept, text, strlen(text) + 1);
    vn_status status = row->parse(kept, &row->rule, (char *)options + row->offset, error);
    if (status != VN_OK)
        vn_error_prefix(error, "--%s '%.200s'", row->name, text);
    return status;
}

static vn_status set_defaults(vn_options *options, vn_error *error)
{
    for (vn_option option = OPTION_NONE; option < OPTION_COUNT; option++) {
        if (table[option].usual)
            VN_TRY(set_value(options, option, table[option].usual, error));
    }

    options->threads = vn_min(vn_default_threads(), (size_t)table[OPTION_THREADS].rule.high);

    for (size_t i = 0; i < VN_MAX_CLASSES; i++)
        options->class_names[i] = options->classes.names[i];
    return VN_OK;
}

/* In an option's value popt replaces "!#:+" by the next operand, and has no switch for that. So it is given arguments
 * with a dot after each "!", and the dots are taken out of all that it gives back. */
static const char **disguise(const char **arguments, size_t count, vn_pool *pool)
{
    const char **copies = (const char **)vn_pool_take(pool, count + 1, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        char *copy = vn_pool_take(pool, 2 * strlen(arguments[i]) + 1, 1);
        copies[i] = copy;
        for (const char *letter = arguments[i]; copy && *letter; letter++) {
            *copy++ = *letter;
            if (*letter == '!')
                *copy++ = '.';
        }
    }
    return copies;
}

/* In place, as the text is a copy: ours or popt's. */
static const char *as_typed(const char *text)
{
    char *kept = (char *)text;
    for (const char *letter = text; *letter; letter += kept[-1] == '!' ? 2 : 1)
        *kept++ = *letter;
    *kept = '\0';
    return text;
}

static vn_status refuse_unknown(const vn_usage *usage, const popt_table *popt, const char *typed, vn_error *error)
{
    char name[64];
    const char *start = typed + strspn(typed, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);

    vn_guess guess = {.typed = name};
    for (size_t i = 0; i < popt->count; i++)
        vn_guess_consider(&guess, popt->rows[i].longName);
    if (guess.best)
        return VN_FAIL(error, VN_BAD_INPUT, "%s has no option %s; did you mean --%s?", usage->name, typed, guess.best);
    return VN_FAIL(error, VN_BAD_INPUT, "%s has no option %s", usage->name, typed);
}

static vn_status read_arguments(const vn_usage *usage, const popt_table *popt, vn_options *options, vn_error *error)
{
    int code = 0;
    while ((code = poptGetNextOpt(options->parser)) > 0) {
        char *text = poptGetOptArg(options->parser);
        vn_status status = table[code].parse ? set_value(options, (vn_option)code, as_typed(text), error) : VN_OK;
        free(text);
        VN_TRY(status);
        options->given[code] = true;
    }

    if (code == POPT_ERROR_BADOPT)
        return refuse_unknown(usage, popt, as_typed(poptBadOption(options->parser, 0)), error);
    if (code != -1)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: %s", as_typed(poptBadOption(options->parser, 0)), poptStrerror(code));

    options->operands = poptGetArgs(options->parser);
    while (options->operands && options->operands[options->operand_count])
        as_typed(options->operands[options->operand_count++]);
    return VN_OK;
}

static vn_status check_complete(const vn_usage *usage, const popt_table *popt, const vn_options *options,
                                vn_error *error)
{
    const char *operands = usage->operands;
    const size_t most = operands ? 1 : 0;
    if (operands && operands[0] != '[' && options->operand_count == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s needs %s", usage->name, operands);
    if (options->operand_count > most && !(operands && strstr(operands, "...")))
        return VN_FAIL(error, VN_BAD_INPUT, "%s has no use for '%s'", usage->name, options->operands[most]);

    for (size_t i = 0; usage->required[i]; i++) {
        const struct poptOption *row = &popt->rows[i];
        if (!options->given[row->val])
            return VN_FAIL(error, VN_BAD_INPUT, "%s needs --%s %s: %s", usage->name, row->longName, row->argDescrip,
                           row->descrip);
    }
    for (size_t i = 0; i < VN_COUNT(rivals); i++) {
        if (options->given[rivals[i][0]] && options->given[rivals[i][1]])
            return VN_FAIL(error, VN_BAD_INPUT, "give --%s or --%s, not both", table[rivals[i][0]].name,
                           table[rivals[i][1]].name);
    }
    return VN_OK;
}

vn_status vn_options_parse(const vn_usage *usage, const char **arguments, vn_options *options, vn_error *error)
{
    size_t count = 0;
    while (arguments[count])
        count++;

    popt_table popt;
    list_options(usage, &popt);
    *options = (vn_options){0};
    const char **disguised = disguise(arguments, count, &options->strings);
    VN_TRY(vn_pool_status(&options->strings, error));
    options->parser = poptGetContext(NULL, (int)count, disguised, popt.rows, POPT_CONTEXT_KEEP_FIRST);
    if (!options->parser)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while reading the options");

    VN_TRY(set_defaults(options, error));
    VN_TRY(read_arguments(usage, &popt, options, error));
    return options->given[OPTION_HELP] ? VN_OK : check_complete(usage, &popt, options, error);
}

void vn_options_free(vn_options *options)
{
    poptFreeContext(options->parser);
    vn_pool_free(&options->strings);
}

vn_sensor vn_options_sensor(const vn_options *options, vn_sensor stored)
{
    if (options->given[OPTION_INTENSITY_SCALE])
        stored.intensity_scale = options->sensor.intensity_scale;
    if (options->given[OPTION_SENSOR_HEIGHT])
        stored.height = options->sensor.height;
    if (options->given[OPTION_SENSOR_ROTATION])
        memcpy(stored.rotation, options->sensor.rotation, sizeof stored.rotation);
    return stored;
}
