#include "datasets/store/conventions.h"

#include <math.h>

#include "datasets/labels/kitti.h"

enum {
    FRAMES_SURVEYED = 256,
};

#define LEAST_OUTLINE 25.0  /* pixels high, or KITTI's metric counts the object at no difficulty */
#define HIGHEST_OBJECTS 3.0 /* metres above a lidar, on average. Before a camera they lie further off */
#define LEAST_VEHICLE_LENGTH 1.5
#define LEAST_VEHICLE_HEIGHT 1.2 /* barriers and benches are lower, and may well be wider than long */

typedef struct {
    size_t rows, placeholders; /* in KITTI's columns; and those with no true 2D box */
    size_t undeclared;         /* rows whose convention nothing names. These have the sums below */
    double low_y, high_y, low_z, high_z, sum_z;
    size_t seen_rows;
    vn_kitti_row last_row;

    size_t vehicles, sideways; /* in formats whose writers disagree; and those that are wider than long */
    const vn_entry *sideways_file;

    size_t objects, unseen;   /* in frames with a view; and wholly outside it */
    size_t whole, off_centre; /* rows that claim no truncation; and whose centre the crop would lose */
    const vn_entry *rows_file, *dummy, *viewless, *doubted; /* the first of each, for messages */
} label_survey;

/* Empty, or in the image's corner; or too small to count, and the same as that of an object elsewhere. */
static bool has_placeholder(const vn_kitti_row *row, const vn_kitti_row *last)
{
    const bool repeats = row->left == last->left && row->top == last->top && row->right == last->right &&
                         row->bottom == last->bottom && (row->x != last->x || row->z != last->z);
    return row->bottom <= row->top || (row->left == 0 && row->top == 0) ||
           (repeats && row->bottom - row->top < LEAST_OUTLINE);
}

static void survey_row(label_survey *survey, const vn_kitti_row *row, bool declared)
{
    survey->rows++;
    survey->placeholders += has_placeholder(row, &survey->last_row);
    survey->last_row = *row;
    if (declared)
        return;

    survey->undeclared++;
    survey->low_y = fmin(survey->low_y, row->y);
    survey->high_y = fmax(survey->high_y, row->y);
    survey->low_z = fmin(survey->low_z, row->z);
    survey->high_z = fmax(survey->high_z, row->z);
    survey->sum_z += row->z;
}

static void survey_view(label_survey *survey, vn_label label, bool is_row, const vn_camera *camera)
{
    vn_point centre = {label.box.x, label.box.y, label.box.z, 0};
    const bool whole = is_row && label.kitti.truncation == 0;
    const bool seen = vn_kitti_project(&label, camera);
    survey->objects++;
    survey->unseen += !seen;
    survey->seen_rows += is_row && seen;
    survey->whole += whole;
    survey->off_centre += whole && vn_camera_crop(camera, &centre, 1) == 0;
}

/* Two formats have writers that disagree on which size is the length, in files that are otherwise the same. */
static void survey_sizes(label_survey *survey, const vn_box *box, const vn_entry *file)
{
    const double longer = fmaxf(box->length, box->width);
    if ((file->layout != VN_LAYOUT_TRACKLETS && file->layout != VN_LAYOUT_SUPERVISELY) ||
        longer < LEAST_VEHICLE_LENGTH || longer < 1.5 * fminf(box->length, box->width) ||
        box->height < LEAST_VEHICLE_HEIGHT)
        return;

    survey->vehicles++;
    if (box->width > box->length && survey->sideways++ == 0)
        survey->sideways_file = file;
}

static void survey_frame(label_survey *survey, const vn_frame_files *frame, vn_annotations *stated)
{
    const vn_camera *camera = &stated->calibration.camera;
    const vn_entry *calibration = frame->of[VN_ROLE_CALIBRATION];
    const bool has_view = stated->has_camera && vn_camera_has_view(camera);
    const bool rows = stated->labels.format == VN_LABELS_KITTI;
    const bool declared = stated->context.rows != VN_ROWS_KITTI;
    if (!survey->rows_file && rows && !declared && vn_frame_is_kitti(frame))
        survey->rows_file = frame->of[VN_ROLE_LABELS];
    if (!survey->dummy && stated->calibration.is_dummy)
        survey->dummy = calibration;
    if (!survey->viewless && stated->has_camera && !has_view && !declared && !stated->calibration.per_camera &&
        vn_frame_is_kitti(frame))
        survey->viewless = calibration;

    stated->context.camera = stated->has_camera ? camera : NULL;
    vn_kitti_interpret(&stated->labels, &stated->context);
    for (size_t i = 0; i < stated->labels.count; i++) {
        const vn_label *label = &stated->labels.items[i];
        if (rows && !label->dont_care)
            survey_row(survey, &label->kitti, declared);
        if (has_view && !label->dont_care && !calibration->derived) /* KITTI's tracklets go on past the image */
            survey_view(survey, *label, rows, camera);
        if (frame->of[VN_ROLE_LABELS])
            survey_sizes(survey, &label->box, frame->of[VN_ROLE_LABELS]);
    }
    if (!survey->doubted && survey->unseen + survey->off_centre > 0)
        survey->doubted = calibration;
}

/* Objects stand side by side on the ground, so they spread least along the axis that is vertical: y for a camera. */
static vn_conventions judge(const label_survey *survey)
{
    const bool z_is_up = survey->undeclared > 0 && survey->high_z - survey->low_z <= survey->high_y - survey->low_y &&
                         survey->sum_z < HIGHEST_OBJECTS * (double)survey->undeclared;
    return (vn_conventions){
        .lidar_rows = z_is_up && 2 * survey->seen_rows <= survey->undeclared,
        .no_outlines = 2 * survey->placeholders > survey->rows,
        .wrong_view = 100 * survey->unseen > survey->objects ||
                      (survey->off_centre > 1 && 10 * survey->off_centre > survey->whole),
    };
}

static void report_sideways(const vn_catalog *catalog, const label_survey *survey)
{
    if (2 * survey->sideways <= survey->vehicles)
        return;

    const char *cause = survey->sideways_file->layout == VN_LAYOUT_TRACKLETS
                            ? "The datumaro package, unlike CVAT, writes the length as <h>: if it wrote this file, "
                              "export as `datumaro` instead of `kitti_raw`, or exchange <h> and <w>"
                            : "Supervisely's editor, unlike CVAT, points a box along y: if it wrote this file, "
                              "exchange the dimensions x and y, and add pi/2 to the rotation's z";
    vn_notice(&catalog->reporter,
              "%.600s: %zu of %zu boxes of a vehicle's size are wider than long, so they seem to be misread. %s",
              vn_catalog_name(catalog, survey->sideways_file).text, survey->sideways, survey->vehicles, cause);
}

static void report(const vn_catalog *catalog, const label_survey *survey, const vn_conventions *found)
{
    const vn_reporter *reporter = &catalog->reporter;
    if (survey->dummy)
        vn_notice(reporter, "%.600s: is a dummy calibration, so it is not used and the scans are not cropped",
                  vn_catalog_name(catalog, survey->dummy).text);

    if (found->lidar_rows && survey->rows_file)
        vn_notice(reporter,
                  "%.600s: the rows have KITTI's columns but do not lie in a camera's frame, so they are read as the "
                  "centre and the yaw in the lidar's; `voxelnet check` tells whether that fits the points",
                  vn_catalog_name(catalog, survey->rows_file).text);
    else if (found->wrong_view)
        vn_notice(reporter,
                  "%.600s: %zu of %zu labels lie outside this camera's view, so the view is wrong: the scans are not "
                  "cropped, and are scored in the lidar's frame",
                  vn_catalog_name(catalog, survey->doubted).text, vn_max(survey->unseen, survey->off_centre),
                  survey->objects);
    else if (survey->viewless)
        vn_notice(reporter,
                  "%.600s: is not KITTI's camera and its view is not known, so the scans are not cropped; if only its "
                  "view is labelled, give its P2 and the images in image_2/",
                  vn_catalog_name(catalog, survey->viewless).text);
    else if (found->no_outlines && survey->rows_file)
        vn_notice(reporter,
                  "%.600s: the labels have no true 2D boxes, so they are scored in the lidar's frame. If labelCloud "
                  "wrote them, its _classes.json must lie beside them, or their headings are half a turn off",
                  vn_catalog_name(catalog, survey->rows_file).text);
}

vn_status vn_conventions_find(const vn_dataset *dataset, vn_conventions *conventions, vn_error *error)
{
    const vn_shelf *shelf = vn_usual_shelf(dataset);
    label_survey survey = {.low_y = INFINITY, .high_y = -INFINITY, .low_z = INFINITY, .high_z = -INFINITY};
    vn_annotations stated = {0};
    size_t labelled = 0;
    for (size_t i = 0; i < shelf->ids.count; i++)
        labelled += shelf->frames[i].of[VN_ROLE_LABELS] != NULL;

    /* A frame that cannot be read is named when it is asked for. */
    vn_status status = VN_OK;
    const size_t stride = vn_divide_up(labelled ? labelled : shelf->ids.count, FRAMES_SURVEYED);
    for (size_t i = 0, passed = 0; i < shelf->ids.count && status != VN_NO_MEMORY; i++) {
        if ((labelled && !shelf->frames[i].of[VN_ROLE_LABELS]) || passed++ % stride != 0)
            continue;
        status = vn_frame_parse(&dataset->catalog, &shelf->frames[i], true, &stated, error);
        if (status == VN_OK)
            survey_frame(&survey, &shelf->frames[i], &stated);
    }
    vn_labels_free(&stated.labels);
    if (status == VN_NO_MEMORY)
        return status;

    *conventions = judge(&survey);
    report(&dataset->catalog, &survey, conventions);
    report_sideways(&dataset->catalog, &survey);
    return VN_OK;
}

vn_status vn_frame_settle(const vn_catalog *catalog, const vn_frame_files *frame, const vn_conventions *conventions,
                          bool with_scan, vn_annotations *annotations, vn_error *error)
{
    vn_camera *camera = &annotations->calibration.camera;
    vn_label_context context = annotations->context;
    vn_labels *labels = &annotations->labels;
    const vn_entry *label_file = frame->of[VN_ROLE_LABELS];
    if (labels->format == VN_LABELS_KITTI && annotations->calibration.per_camera &&
        label_file->layout == VN_LAYOUT_KITTI)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.700s: has the objects of only one of the calibration's cameras; give label_all/ too",
                       vn_catalog_name(catalog, label_file).text);

    if (conventions->lidar_rows && context.rows == VN_ROWS_KITTI) {
        context.rows = VN_ROWS_LIDAR;
        annotations->has_camera = false;
    }

    /* With neither an image nor 2D boxes, nothing shows that there was a camera. */
    if (conventions->wrong_view || (conventions->no_outlines && !frame->of[VN_ROLE_IMAGE]))
        camera->width = camera->height = 0;

    /* Labels and results that are both KITTI's rows overlap alike wherever the camera was. */
    if (conventions->no_outlines && !with_scan && !annotations->has_camera && context.rows == VN_ROWS_KITTI) {
        *camera = vn_camera_ideal();
        camera->width = camera->height = 0;
        annotations->has_camera = true;
    }

    context.camera = annotations->has_camera ? camera : NULL;
    vn_kitti_interpret(labels, &context);

    /* KITTI's metric goes by the 2D boxes, and takes for granted that nothing outside the image is detected. */
    const bool in_image =
        !conventions->no_outlines && !conventions->wrong_view && (vn_camera_has_view(camera) || !with_scan);
    if (labels->format == VN_LABELS_KITTI && annotations->has_camera && !in_image)
        labels->format = VN_LABELS_BOXES;
    return VN_OK;
}
