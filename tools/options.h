/* Every option of every command. Each has a name here, a field in vn_options, and a row of the table in options.c. */
#ifndef VN_TOOLS_OPTIONS_H
#define VN_TOOLS_OPTIONS_H

#include "core/memory.h"
#include "core/sensor.h"
#include "layers/schedule.h"
#include "tools/values.h"
#include "voxelnet/evaluation.h"

typedef enum {
    OPTION_NONE, /* ends a list */
    OPTION_OUTPUT,
    OPTION_PRESET,
    OPTION_CONFIG,
    OPTION_MODEL,
    OPTION_CALIB,
    OPTION_FORMAT,
    OPTION_MIN_SCORE,
    OPTION_PLOT,
    OPTION_LABELS,
    OPTION_TRACK,
    OPTION_TIMES,
    OPTION_RATE,
    OPTION_POSES,
    OPTION_SPLIT,
    OPTION_VAL_SPLIT,
    OPTION_BATCH,
    OPTION_STEPS,
    OPTION_EPOCHS,
    OPTION_NO_AUGMENT,
    OPTION_SYNC_NORMS,
    OPTION_PASTE_FROM,
    OPTION_CHECKPOINT,
    OPTION_MEMORY,
    OPTION_RESUME,
    OPTION_SAVE_EVERY,
    OPTION_VAL_EVERY,
    OPTION_RESULTS,
    OPTION_METRIC,
    OPTION_IOU,
    OPTION_CLASSES,
    OPTION_CLASS_MAP,
    OPTION_SWEEPS,
    OPTION_FRAMES,
    OPTION_BEAMS,
    OPTION_VARIED,
    OPTION_BACKWARD,
    OPTION_JSON,
    OPTION_THREADS,
    OPTION_SEED,
    OPTION_DEVICE,
    OPTION_PRECISION,
    OPTION_RANGE,
    OPTION_SENSOR,
    OPTION_INTENSITY_SCALE,
    OPTION_SENSOR_HEIGHT,
    OPTION_SENSOR_ROTATION,
    OPTION_CACHE,
    OPTION_HELP, /* every command takes it */
    OPTION_COUNT,
} vn_option;

/* For a vn_usage: those that go together. */
#define VN_SPACE_OPTIONS \
    OPTION_RANGE, OPTION_SENSOR, OPTION_INTENSITY_SCALE, OPTION_SENSOR_HEIGHT, OPTION_SENSOR_ROTATION
#define VN_COMPUTING_OPTIONS OPTION_THREADS, OPTION_DEVICE, OPTION_PRECISION

/* An option that was not given has its default from the table, or else 0 or NULL. */
typedef struct {
    const char *const *operands;
    size_t operand_count;
    bool given[OPTION_COUNT]; /* all that there is to an option without a value */

    const char *output, *preset, *config, *model, *calib, *plot, *labels, *split, *val_split, *results, *backward;
    const char *cache, *times, *poses;
    const char *class_map;
    vn_path_list paste_from;
    vn_class_list classes;
    const char *class_names[VN_MAX_CLASSES]; /* the same, as the library takes them */
    vn_iou_list iou;
    size_t batch, steps, epochs, val_every, frames, beams, sweeps, threads;
    size_t memory;     /* bytes */
    size_t neighbours; /* the other ranks on this machine, with which a default budget is shared */
    uint64_t seed;
    double min_score;
    double save_every; /* seconds */
    double rate;       /* scans a second */
    double range[6];
    vn_sensor sensor; /* see vn_options_sensor */

    enum {
        FORMAT_TEXT,
        FORMAT_KITTI,
        FORMAT_OPENPCDET,
        FORMAT_LABELCLOUD,
        FORMAT_SUSTECHPOINTS,
        FORMAT_DATUMARO,
        FORMAT_NUSCENES,
    } format;
    enum {
        SENSOR_AUTO,
        SENSOR_FIXED,
    } sensor_source;
    vn_evaluation_metric metric;
    vn_checkpointing checkpoint;
    vn_device_kind device;
    vn_precision precision;

    /* What the pointers above point into. */
    struct poptContext_s *parser;
    vn_pool strings;
} vn_options;

/* What a command takes, and its help. */
typedef struct {
    const char *name;
    const char *operands; /* "DATA..." is one or more, "[SCAN]" one or none, "SCAN" one, and NULL none */
    const char *summary;  /* one line, for the list of commands */
    const char *help;     /* a few lines that fit 80 columns, with an example */
    struct {
        const char *form, *help;
    } output; /* what -o names: {"DIR", "the folder to write"} */
    vn_option required[4];
    vn_option optional[OPTION_COUNT];
} vn_usage;

/* `arguments` are those after the command's name, and end with NULL. With --help, nothing is required. Free the options
 * whether or not this fails. */
vn_status vn_options_parse(const vn_usage *usage, const char **arguments, vn_options *options, vn_error *error);
void vn_options_free(vn_options *options);

void vn_options_print_help(const vn_usage *usage);

/* `stored`, which is a model's or VN_KITTI_SENSOR, with whatever the options say instead. */
vn_sensor vn_options_sensor(const vn_options *options, vn_sensor stored);

#endif
