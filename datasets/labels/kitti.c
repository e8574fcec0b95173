#include "datasets/labels/kitti.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/box.h"
#include "datasets/labels/affine.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"

enum {
    ROW_NUMBERS = 14
};

_Static_assert(sizeof(vn_kitti_row) == ROW_NUMBERS * sizeof(double), "a row is its numbers, in the file's order");

#define NEAREST_DEPTH 0.01 /* metres: where a box that reaches behind the camera is cut */

vn_status vn_kitti_read_row(const double *numbers, bool scored, vn_label *label, vn_error *error)
{
    vn_kitti_row *row = &label->kitti;
    memcpy(row, numbers, sizeof *row);
    label->dont_care |= scored && row->height == -1 && row->width == -1 && row->length == -1;
    return label->dont_care ? VN_OK : vn_label_check_size((double[]){row->length, row->width, row->height}, error);
}

static double wrapped(double angle)
{
    return vn_wrap_angle(angle, -M_PI, 2 * M_PI);
}

static vn_box box_of(const vn_kitti_row *row, const vn_camera *camera)
{
    vn_vector centre = vn_affine_move_back(camera->from_lidar, (vn_vector){row->x, row->y - row->height / 2, row->z});
    vn_vector ahead = vn_affine_turn_back(camera->from_lidar, (vn_vector){cos(row->rotation), 0, -sin(row->rotation)});
    float yaw = (float)atan2(ahead.y, ahead.x);
    return (vn_box){(float)centre.x,
                    (float)centre.y,
                    (float)centre.z,
                    (float)row->length,
                    (float)row->width,
                    (float)row->height,
                    yaw};
}

void vn_kitti_place(vn_labels *labels, const vn_camera *camera)
{
    for (size_t i = 0; i < labels->count && labels->format == VN_LABELS_KITTI; i++) {
        if (!labels->items[i].dont_care)
            labels->items[i].box = box_of(&labels->items[i].kitti, camera);
    }
}

/* The tools that write these keep a box upright in the lidar's frame, and never turn its heading with the camera. */
static vn_box foreign_box_of(const vn_kitti_row *row, const vn_label_context *context)
{
    vn_vector centre = {row->x, row->y, row->z};
    double yaw = row->rotation;
    if (context->rows != VN_ROWS_LIDAR) {
        centre = vn_affine_move_back(context->camera->from_lidar, centre);
        centre.z += row->height / 2;
        yaw = (context->rows == VN_ROWS_LABELCLOUD ? M_PI_2 : -M_PI_2) - yaw;
    }
    return (vn_box){(float)centre.x,   (float)centre.y,    (float)centre.z,    (float)row->length,
                    (float)row->width, (float)row->height, (float)wrapped(yaw)};
}

void vn_kitti_interpret(vn_labels *labels, const vn_label_context *context)
{
    if (labels->format != VN_LABELS_KITTI || (!context->camera && context->rows != VN_ROWS_LIDAR))
        return;
    if (context->rows == VN_ROWS_KITTI) {
        vn_kitti_place(labels, context->camera);
        return;
    }

    labels->format = VN_LABELS_BOXES;
    labels->scored &= context->rows != VN_ROWS_WAYMO;
    for (size_t i = 0; i < labels->count; i++) {
        vn_label *label = &labels->items[i];
        label->score = labels->scored ? label->score : 1;
        if (!label->dont_care)
            label->box = foreign_box_of(&label->kitti, context);
    }
}

/* Undoes box_of. The heading slides along the lidar's vertical until it is level for the camera. */
static vn_kitti_row row_of(const vn_box *box, const vn_camera *camera)
{
    double yaw = box->yaw;
    vn_vector centre = vn_affine_move(camera->from_lidar, (vn_vector){box->x, box->y, box->z});
    vn_vector ahead = vn_affine_turn(camera->from_lidar, (vn_vector){cos(yaw), sin(yaw), 0});
    vn_vector up = vn_affine_column(camera->from_lidar, 2);
    double slide = up.y != 0 ? ahead.y / up.y : 0;
    double rotation = atan2(slide * up.z - ahead.z, ahead.x - slide * up.x);

    return (vn_kitti_row){
        .alpha = wrapped(rotation - atan2(centre.x, centre.z)),
        .height = box->height,
        .width = box->width,
        .length = box->length,
        .x = centre.x,
        .y = centre.y + box->height / 2.0,
        .z = centre.z,
        .rotation = rotation,
    };
}

/* A corner's pixel times its depth, and that depth. Each bit of `corner` picks a side. */
static vn_vector projected_corner(const vn_kitti_row *row, const vn_camera *camera, unsigned corner)
{
    double along = (corner & 1 ? row->length : -row->length) / 2;
    double across = (corner & 2 ? row->width : -row->width) / 2;
    vn_vector point = {
        .x = row->x + along * cos(row->rotation) + across * sin(row->rotation),
        .y = corner & 4 ? row->y : row->y - row->height,
        .z = row->z - along * sin(row->rotation) + across * cos(row->rotation),
    };
    return vn_affine_move(camera->projection, point);
}

typedef struct {
    double left, top, right, bottom;
} rectangle;

static double area_of(const rectangle *bounds)
{
    return (bounds->right - bounds->left) * (bounds->bottom - bounds->top);
}

static void include(rectangle *bounds, double x, double y)
{
    *bounds = (rectangle){fmin(bounds->left, x), fmin(bounds->top, y), fmax(bounds->right, x), fmax(bounds->bottom, y)};
}

/* Around the part of the box that is in front of the camera: its corners there, and where its edges leave. */
static rectangle outline_of(const vn_kitti_row *row, const vn_camera *camera)
{
    vn_vector corners[8];
    for (unsigned i = 0; i < 8; i++)
        corners[i] = projected_corner(row, camera, i);

    rectangle bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (unsigned i = 0; i < 8; i++) {
        vn_vector from = corners[i];
        if (from.z < NEAREST_DEPTH)
            continue;

        include(&bounds, from.x / from.z, from.y / from.z);
        for (unsigned bit = 1; bit < 8; bit *= 2) {
            vn_vector to = corners[i ^ bit];
            if (to.z >= NEAREST_DEPTH)
                continue;
            double share = (from.z - NEAREST_DEPTH) / (from.z - to.z);
            include(&bounds, (from.x + share * (to.x - from.x)) / NEAREST_DEPTH,
                    (from.y + share * (to.y - from.y)) / NEAREST_DEPTH);
        }
    }
    return bounds;
}

bool vn_kitti_project(vn_label *label, const vn_camera *camera)
{
    vn_kitti_row row = row_of(&label->box, camera);
    rectangle whole = outline_of(&row, camera);
    const bool has_view = vn_camera_has_view(camera);
    rectangle seen = {fmax(whole.left, 0), fmax(whole.top, 0),
                      fmin(whole.right, (has_view ? camera->width : VN_MAX_IMAGE_SIDE) - 1.0),
                      fmin(whole.bottom, (has_view ? camera->height : VN_MAX_IMAGE_SIDE) - 1.0)};

    bool visible = seen.left < seen.right && seen.top < seen.bottom;
    row.truncation = 1;
    if (visible) {
        row.left = seen.left;
        row.top = seen.top;
        row.right = seen.right;
        row.bottom = seen.bottom;
        row.truncation -= area_of(&seen) / area_of(&whole);
    }
    label->kitti = row;
    return visible || !has_view;
}

vn_status vn_labels_from_detections(const vn_detection *detections, size_t count, const vn_class_list *classes,
                                    const vn_camera *camera, vn_labels *results, vn_error *error)
{
    results->count = 0;
    results->format = camera ? VN_LABELS_KITTI : VN_LABELS_OPENPCDET;
    results->scored = true;

    for (size_t i = 0; i < count; i++) {
        const vn_detection *found = &detections[i];
        vn_label label = vn_label_of(classes->names[found->class_index], &found->box, found->score);
        if (!camera || vn_kitti_project(&label, camera))
            VN_TRY(vn_labels_add(results, &label, error));
    }
    return VN_OK;
}

vn_status vn_kitti_save(const char *path, const vn_labels *labels, vn_error *error)
{
    vn_writer writer;
    VN_TRY(vn_writer_open(path, &writer, error));

    vn_status status = VN_OK;
    for (size_t i = 0; i < labels->count && status == VN_OK; i++) {
        const vn_label *label = &labels->items[i];
        double numbers[ROW_NUMBERS + 1] = {[ROW_NUMBERS] = label->score};
        memcpy(numbers, &label->kitti, sizeof label->kitti);
        status =
            vn_row_put(&writer, label->name, numbers, (size_t)ROW_NUMBERS + labels->scored, FLT_DECIMAL_DIG, error);
    }
    return vn_writer_close(&writer, status, error);
}
