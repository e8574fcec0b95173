/* voxelnet detect: the objects in scans, or in a data set's frames. */
#include <stdlib.h>
#include <string.h>

#include "datasets/labels/kitti.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/points/points.h"
#include "datasets/preflight.h"
#include "tools/budget.h"
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/detecting/printing.h"
#include "tools/export/export.h"
#include "tools/models.h"
#include "tools/outputs.h"
#include "tools/pictures/gallery.h"
#include "tools/tracking/tracking.h"
#include "voxelnet/train/detection.h"

typedef struct {
    const vn_options *options;
    vn_console *console;
    vn_detection_job job;
    vn_class_list classes;
    vn_labels rows; /* the boxes, to draw */
    vn_labels labels;
    vn_gallery gallery;
    vn_tracking tracking;
    vn_export export;
    const vn_split *split; /* NULL for single scans */
    size_t total, done;
} detect_state;

static vn_status draw(detect_state *state, const vn_named_cloud *scan, const vn_detections *found, vn_error *error)
{
    VN_TRY(vn_labels_from_detections(found->boxes, found->count, &state->classes, NULL, &state->rows, error));
    const vn_sight sight = {scan->name, NULL, scan->cloud, state->options->labels ? &state->labels : NULL,
                            &state->rows};
    state->gallery.setting.sensor = found->sensor;
    state->gallery.trails = state->tracking.trails;
    return vn_gallery_add(&state->gallery, &sight, error);
}

static vn_status check_classes(const vn_class_list *chosen, const vn_class_list *known, vn_error *error)
{
    for (size_t i = 0; i < chosen->count; i++)
        if (vn_class_find(known, chosen->names[i]) == known->count)
            return VN_FAIL(error, VN_BAD_INPUT, "--classes: the model has no class %s; it has %s", chosen->names[i],
                           vn_class_listing(known).text);
    return VN_OK;
}

static void keep_classes(const detect_state *state, vn_detections *found)
{
    const vn_class_list *chosen = &state->options->classes;
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (vn_class_find(chosen, state->classes.names[found->boxes[i].class_index]) == chosen->count)
            continue;
        if (found->velocities)
            memmove(found->velocities[kept], found->velocities[i], sizeof *found->velocities);
        found->boxes[kept++] = found->boxes[i];
    }
    found->count = kept;
}

static vn_status show(detect_state *state, vn_detection_result *result, const vn_camera *camera, vn_error *error)
{
    if (state->options->classes.count)
        keep_classes(state, &result->detections);
    if (state->tracking.tracker) {
        vn_tracking_check_order(&state->tracking, result->scan.name, &state->console->reporter);
        VN_TRY(vn_tracking_step(&state->tracking, state->done, &result->detections, error));
    }

    const vn_named_cloud *scan = &result->scan;
    if (vn_gallery_wants(&state->gallery, state->done))
        VN_TRY(draw(state, scan, &result->detections, error));

    vn_nuscenes_sample sample;
    const bool has_sample = state->split && vn_split_frame(state->split, state->done).has_sample;
    if (has_sample)
        VN_TRY(vn_split_read_sample(state->split, state->done, &sample, NULL, error));
    state->done++;

    const vn_track *tracks = state->tracking.followed.tracks;
    if (state->export.format) {
        const vn_export_frame frame = {scan,
                                       camera,
                                       has_sample ? &sample : NULL,
                                       result->detections.boxes,
                                       tracks,
                                       result->detections.count,
                                       result->detections.velocities};
        VN_TRY(vn_export_add(&state->export, &frame, error));
        vn_progress(&state->console->reporter, "detecting", state->done, state->total);
    }
    if (state->options->given[OPTION_JSON])
        return vn_print_json(state->console, vn_result_json(result, tracks, &state->classes), error);
    if (!state->export.format) {
        vn_console_clear(state->console);
        vn_result_print(result, tracks, &state->classes);
    }
    return vn_flush_output(error);
}

static size_t held_bytes(const detect_state *state)
{
    return vn_gallery_bytes(&state->gallery) + state->tracking.bytes;
}

/* `room` is what the detector leaves for reading. A scan that needs more is read with the detector out of the way. */
static vn_status load_scan(detect_state *state, const char *path, size_t room, vn_scan *scan, vn_error *error)
{
    vn_scan_options reading = {.reporter = &state->console->reporter,
                               .memory = room,
                               .extra_features = state->job.model->config.extra_features,
                               .sweeps = state->job.model->config.sweeps};
    vn_status status = state->job.detector ? vn_scan_load(path, &reading, scan, error) : VN_NO_MEMORY;
    if (status != VN_NO_MEMORY)
        return status;

    vn_detection_release(&state->job);
    reading.memory = vn_reading_room(state->options);
    return vn_scan_load(path, &reading, scan, error);
}

static vn_status detect_file(detect_state *state, const char *path, const vn_camera *camera, size_t *room,
                             vn_error *error)
{
    vn_scan scan;
    VN_TRY(load_scan(state, path, *room, &scan, error));
    const size_t points = scan.count * (sizeof(vn_point) + scan.extra_count * sizeof(float));
    const size_t cropped = camera ? vn_scan_crop(&scan, camera) : 0;
    const vn_named_cloud cloud = {path, vn_scan_cloud(&scan), scan.has_intensity, cropped};

    /* If more scans follow, there is a little to spare, so that they can use the same detector. */
    vn_status status = VN_OK;
    if (!state->job.detector || scan.count > state->job.max_points) {
        const bool more = state->done + 1 < state->total;
        *room = points + (more ? vn_min(points + VN_MIB, 4 * VN_MIB) : 0);
        status = vn_detection_prepare(&state->job, vn_min(scan.count + (more ? 8192 : 0), VN_MAX_POINTS),
                                      *room + held_bytes(state), points, error);
    }
    vn_detection_result result;
    if (status == VN_OK)
        status = vn_detection_run(&state->job, &cloud, &result, error);
    if (status == VN_OK)
        status = show(state, &result, camera, error);
    vn_scan_free(&scan);
    return status;
}

static vn_status load_labels(const vn_options *options, const vn_camera *camera, vn_labels *labels, vn_error *error)
{
    const char *path = options->labels;
    const vn_label_context context = {camera, .memory = vn_reading_room(options)};
    vn_bytes bytes;
    VN_TRY(vn_file_load(path, VN_MAX_LABEL_BYTES, &bytes, error));
    vn_status status = vn_labels_parse(path, &bytes, &context, labels, error);
    free(bytes.data);

    if (status == VN_OK && labels->format == VN_LABELS_KITTI && !camera)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: KITTI's labels are in the camera's frame, and need --calib", path);
    return status;
}

static vn_status begin(detect_state *state, size_t total, vn_error *error)
{
    const vn_setting setting = vn_setting_of(&state->job.model->config);
    state->total = total;
    VN_TRY(vn_tracking_open(&state->tracking, state->options, state->split, total,
                            state->job.model->config.nms.max_boxes, state->console, error));
    return vn_gallery_open(&state->gallery, state->options->plot, &setting, total, error);
}

static vn_status detect_files(detect_state *state, vn_error *error)
{
    const vn_options *options = state->options;
    vn_camera camera;
    if (options->calib)
        VN_TRY(vn_camera_load(options->calib, &camera, error));
    if (options->calib && !vn_camera_has_view(&camera))
        vn_notice(&state->console->reporter,
                  "%s: is not KITTI's camera and does not give its image's size, so the scans are not cropped; to crop "
                  "them, add the line \"S_rect_02: WIDTH HEIGHT\"",
                  options->calib);
    if (options->labels)
        VN_TRY(load_labels(options, options->calib ? &camera : NULL, &state->labels, error));

    size_t room = 0;
    VN_TRY(begin(state, options->operand_count, error));
    for (size_t i = 0; i < options->operand_count; i++)
        VN_TRY(detect_file(state, options->operands[i], options->calib ? &camera : NULL, &room, error));
    return VN_OK;
}

/* A split of nuScenes is whole scenes, and so can be tracked. */
static vn_usual_split usual_split(const vn_options *options)
{
    return options->given[OPTION_TRACK] && options->format != FORMAT_NUSCENES ? VN_SPLIT_ALL : VN_SPLIT_VAL;
}

static void note_frames(const detect_state *state, const vn_split *split)
{
    const vn_options *options = state->options;
    const size_t count = vn_split_count(split);
    const char *which = options->split ? options->split : "val";
    if (!options->split && (usual_split(options) == VN_SPLIT_ALL || vn_split_about(split)->fell_back))
        vn_console_note(state->console, "taking every frame: %zu", count);
    else
        vn_console_note(state->console, "taking the %zu frame%s of the split %s%s", count, vn_plural(count), which,
                        options->split ? "" : "; --split chooses others");
}

static vn_status detect_frames(detect_state *state, const vn_split *split, vn_error *error)
{
    state->split = split;
    note_frames(state, split);
    VN_TRY(begin(state, vn_split_about(split)->frame_count, error));
    VN_TRY(vn_detection_prepare_split(&state->job, split, held_bytes(state), error));

    for (size_t frame = 0; frame < state->total; frame++) {
        vn_detection_result result;
        vn_camera camera;
        bool has_camera = vn_split_frame(split, frame).has_camera;
        if (has_camera)
            VN_TRY(vn_split_read_camera(split, frame, &camera, error));
        VN_TRY(vn_detection_run_frame(&state->job, split, frame, &result, error));
        VN_TRY(show(state, &result, has_camera ? &camera : NULL, error));
    }
    return VN_OK;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    vn_model *model = NULL;
    VN_TRY(vn_model_open(options, console, &model, error));
    detect_state state = {options,
                          console,
                          {model, vn_budget_of(options), .reporter = &console->reporter},
                          .classes = vn_classes_of(&model->config)};
    state.export = (vn_export){options->output, &state.classes, .extra_features = model->config.extra_features};

    vn_split *split = NULL;
    const vn_split_request request = {.usual = usual_split(options),
                                      .scans = true,
                                      .extra_features = model->config.extra_features,
                                      model->config.sweeps};
    vn_status status = check_classes(&options->classes, &state.classes, error);
    if (status == VN_OK)
        status = vn_export_open(&state.export, options, error);
    if (status == VN_OK && vn_is_dataset(options->operands[0]))
        status = vn_data_select(options, request, console, &split, error);
    if (status == VN_OK)
        status = split ? detect_frames(&state, split, error) : detect_files(&state, error);
    status = vn_export_close(&state.export, status, console, error);
    if (status == VN_OK)
        vn_gallery_report(&state.gallery, console);

    vn_split_close(split);
    vn_tracking_close(&state.tracking);
    vn_gallery_close(&state.gallery);
    vn_labels_free(&state.labels);
    vn_labels_free(&state.rows);
    vn_detection_release(&state.job);
    vn_model_free(model);
    return status;
}

static vn_status check_distinct(const vn_options *options, vn_error *error)
{
    for (size_t i = 0; i < options->operand_count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (vn_outputs_clash(options->operands[i], options->operands[earlier]))
                return VN_FAIL(error, VN_BAD_INPUT, "%s and %s would have the same %s", options->operands[earlier],
                               options->operands[i], options->output ? "result file" : "picture");
    return VN_OK;
}

static vn_status check_for_scans(const vn_options *options, vn_error *error)
{
    if (!vn_scan_extension_length(options->operands[0]))
        return VN_OK; /* reading it will say what is wrong */
    if (options->split)
        return VN_FAIL(error, VN_BAD_INPUT, "--split is for a data set, and %s is a scan", options->operands[0]);
    if (options->sweeps > 1 || options->format == FORMAT_NUSCENES)
        return VN_FAIL(error, VN_BAD_INPUT, "--sweeps and --format nuscenes need nuScenes' tables, and %s is a scan",
                       options->operands[0]);
    if (options->format == FORMAT_KITTI && !options->calib)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "--format kitti needs --calib FILE, as its boxes are in the camera's frame");
    bool a_file_each = options->output || (options->plot && vn_plot_is_folder(options->plot));
    return a_file_each ? check_distinct(options, error) : VN_OK;
}

static vn_status check(const vn_options *options, vn_error *error)
{
    bool data = vn_is_dataset(options->operands[0]);
    for (size_t i = 1; i < options->operand_count; i++)
        if (vn_is_dataset(options->operands[i]) != data && vn_scan_extension_length(options->operands[data ? i : 0]))
            return VN_FAIL(error, VN_BAD_INPUT, "give scans or a data set, not both: %s and %s", options->operands[0],
                           options->operands[i]);

    if (!options->given[OPTION_TRACK] && (options->times || options->poses || options->given[OPTION_RATE]))
        return VN_FAIL(error, VN_BAD_INPUT, "--times, --rate and --poses are for --track");
    if ((options->format != FORMAT_TEXT) != (options->output != NULL))
        return VN_FAIL(error, VN_BAD_INPUT, "-o DIR and a --format other than text go together");
    if (options->labels && (!options->plot || data || options->operand_count > 1))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "--labels is for --plot with one scan; `eval --plot DIR` draws a data set's frames with theirs");
    if (data && options->calib)
        return VN_FAIL(error, VN_BAD_INPUT, "--calib is for single scans; a data set's frames have their own");
    return data ? VN_OK : check_for_scans(options, error);
}

const vn_command vn_detect_command = {
    .usage.name = "detect",
    .usage.operands = "SCAN...|DATA...",
    .usage.summary = "find objects in scans, or in a data set",
    .usage.help = "Boxes are in the scan's frame: x forward, y left, z up, in metres, with yaw in\n"
                  "radians from +x. Of a data set it takes the val split, or else every frame.\n"
                  "Without --model it uses the shipped one, which finds the sensor's height and\n"
                  "tilt itself, and looks all round for cars, pedestrians, cyclists and trucks.\n\n"
                  "--track takes the scans in the order given, or all of a data set's frames.\n"
                  "Velocities are in m/s along the scan's x and y: over the ground with --poses,\n"
                  "and otherwise relative to the sensor.\n\n"
                  "  voxelnet detect scan.bin --plot scan.png\n"
                  "  voxelnet detect scan.bin --model run/model.safetensors --json\n"
                  "  voxelnet detect drive/*.pcd --track --times times.txt --classes Car,Truck\n"
                  "  voxelnet detect scans/*.pcd --format labelcloud -o to-correct/\n"
                  "  voxelnet detect kitti/ --split testing --model M --format kitti -o results/\n",
    .usage.output = {"DIR", "the folder for --format"},
    .usage.optional = {OPTION_MODEL,     OPTION_PRESET,    OPTION_CONFIG, OPTION_CALIB,  OPTION_PLOT,
                       OPTION_LABELS,    OPTION_SPLIT,     OPTION_SWEEPS, OPTION_FORMAT, OPTION_OUTPUT,
                       OPTION_MIN_SCORE, OPTION_CLASSES,   OPTION_TRACK,  OPTION_TIMES,  OPTION_RATE,
                       OPTION_POSES,     VN_SPACE_OPTIONS, OPTION_MEMORY, OPTION_JSON,   VN_COMPUTING_OPTIONS,
                       OPTION_CACHE},
    .check = check,
    .run = run,
};
