/* nuScenes' names, and its boxes between the global frame and the lidar's. */
#include "datasets/labels/nuscenes.h"

#include <math.h>

#include "core/random.h"
#include "datasets/labels/affine.h"
#include "datasets/labels/formats.h"

#define MOVING 0.2 /* m/s */

static const struct {
    const char *name, *categories;
    vn_nuscenes_attribute moving, still;
} classes[VN_NUSCENES_CLASSES] = {
    {"car", "vehicle.car", VN_VEHICLE_MOVING, VN_VEHICLE_PARKED},
    {"truck", "vehicle.truck", VN_VEHICLE_MOVING, VN_VEHICLE_PARKED},
    {"bus", "vehicle.bus.bendy vehicle.bus.rigid", VN_VEHICLE_MOVING, VN_VEHICLE_STOPPED},
    {"trailer", "vehicle.trailer", VN_VEHICLE_MOVING, VN_VEHICLE_PARKED},
    {"construction_vehicle", "vehicle.construction", VN_VEHICLE_MOVING, VN_VEHICLE_PARKED},
    {"pedestrian",
     "human.pedestrian.adult human.pedestrian.child human.pedestrian.construction_worker "
     "human.pedestrian.police_officer",
     VN_PEDESTRIAN_MOVING, VN_PEDESTRIAN_STANDING},
    {"motorcycle", "vehicle.motorcycle", VN_CYCLE_WITH_RIDER, VN_CYCLE_WITHOUT_RIDER},
    {"bicycle", "vehicle.bicycle cyclist", VN_CYCLE_WITH_RIDER, VN_CYCLE_WITHOUT_RIDER},
    {"traffic_cone", "movable_object.trafficcone", VN_NO_ATTRIBUTE, VN_NO_ATTRIBUTE},
    {"barrier", "movable_object.barrier", VN_NO_ATTRIBUTE, VN_NO_ATTRIBUTE},
};

static const char *const attributes[VN_UNKNOWN_ATTRIBUTE] = {
    [VN_NO_ATTRIBUTE] = "",
    [VN_VEHICLE_MOVING] = "vehicle.moving",
    [VN_VEHICLE_PARKED] = "vehicle.parked",
    [VN_VEHICLE_STOPPED] = "vehicle.stopped",
    [VN_CYCLE_WITH_RIDER] = "cycle.with_rider",
    [VN_CYCLE_WITHOUT_RIDER] = "cycle.without_rider",
    [VN_PEDESTRIAN_MOVING] = "pedestrian.moving",
    [VN_PEDESTRIAN_STANDING] = "pedestrian.standing",
    [VN_PEDESTRIAN_SITTING] = "pedestrian.sitting_lying_down",
};

const char *vn_nuscenes_class_name(vn_nuscenes_class kind)
{
    return classes[kind].name;
}

const char *vn_nuscenes_attribute_name(vn_nuscenes_attribute attribute)
{
    return attributes[attribute];
}

vn_nuscenes_class vn_nuscenes_class_of(const char *name)
{
    for (vn_nuscenes_class kind = 0; kind < VN_NUSCENES_CLASSES; kind++) {
        if (vn_same_class(name, classes[kind].name) || vn_field_is_any(vn_field_of(name), classes[kind].categories))
            return kind;
    }
    return vn_same_class(name, "static_object.bicycle_rack") ? VN_NUSCENES_BICYCLE_RACK : VN_NUSCENES_OTHER;
}

vn_nuscenes_attribute vn_nuscenes_attribute_of(const char *name)
{
    vn_nuscenes_attribute attribute = VN_NO_ATTRIBUTE;
    while (attribute < VN_UNKNOWN_ATTRIBUTE && !vn_same_class(name, attributes[attribute]))
        attribute++;
    return attribute;
}

uint64_t vn_sweep_key(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return vn_hash(0, name, strlen(name));
}

static void set_pose(const double quaternion[4], const double position[3], double pose[3][4])
{
    const double w = quaternion[0];
    const double x = quaternion[1];
    const double y = quaternion[2];
    const double z = quaternion[3];
    const double rows[3][4] = {{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), position[0]},
                               {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), position[1]},
                               {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), position[2]}};
    memcpy(pose, rows, sizeof rows);
}

static vn_status read_place(const json_t *row, double quaternion[4], double position[3], vn_error *error)
{
    const json_t *rotation = json_object_get(row, "rotation");
    double norm = 0;
    for (size_t i = 0; i < 4; i++) {
        const json_t *number = json_array_get(rotation, i);
        quaternion[i] = json_is_number(number) ? json_number_value(number) : NAN;
        norm = hypot(norm, quaternion[i]);
    }
    if (json_array_size(rotation) != 4 || !isnormal(norm))
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"rotation\": a quaternion's w, x, y and z, which are not all 0");

    for (size_t i = 0; i < 4; i++)
        quaternion[i] /= norm;
    return vn_label_json_array(json_object_get(row, "translation"), "translation", position, error);
}

vn_status vn_nuscenes_read_pose(const json_t *row, double pose[3][4], vn_error *error)
{
    double quaternion[4];
    double position[3];
    VN_TRY(read_place(row, quaternion, position, error));
    set_pose(quaternion, position, pose);
    return VN_OK;
}

vn_status vn_nuscenes_read_box(const json_t *row, vn_nuscenes_box *box, vn_error *error)
{
    double quaternion[4];
    double size[3];
    *box = (vn_nuscenes_box){.velocity = {NAN, NAN}};
    VN_TRY(read_place(row, quaternion, box->centre, error));
    VN_TRY(vn_label_json_array(json_object_get(row, "size"), "size", size, error));
    VN_TRY(vn_label_check_size((double[]){size[1], size[0], size[2]}, error));

    for (size_t i = 0; i < 3; i++)
        box->size[i] = (float)size[i];
    for (size_t i = 0; i < 4; i++)
        box->rotation[i] = (float)quaternion[i];
    return VN_OK;
}

/* From a box's own frame, in which its length lies along x. */
typedef struct {
    double rows[3][4];
} box_pose;

static box_pose pose_of(const vn_nuscenes_box *box)
{
    box_pose pose;
    const float *q = box->rotation;
    set_pose((double[]){q[0], q[1], q[2], q[3]}, box->centre, pose.rows);
    return pose;
}

double vn_nuscenes_yaw(const vn_nuscenes_box *box)
{
    const box_pose pose = pose_of(box);
    return atan2(pose.rows[1][0], pose.rows[0][0]);
}

bool vn_nuscenes_box_holds(const vn_nuscenes_box *box, const double point[3])
{
    const box_pose pose = pose_of(box);
    const vn_vector own = vn_affine_move_back(pose.rows, (vn_vector){point[0], point[1], point[2]});
    return 2 * fabs(own.x) <= box->size[1] && 2 * fabs(own.y) <= box->size[0] && 2 * fabs(own.z) <= box->size[2];
}

vn_box vn_nuscenes_box_seen(const vn_nuscenes_box *box, const vn_nuscenes_sample *sample)
{
    const box_pose pose = pose_of(box);
    const vn_vector centre = vn_affine_move_back(sample->pose, vn_affine_column(pose.rows, 3));
    const vn_vector heading = vn_affine_turn_back(sample->pose, vn_affine_column(pose.rows, 0));
    const float yaw = (float)atan2(heading.y, heading.x);
    return (vn_box){(float)centre.x, (float)centre.y, (float)centre.z, box->size[1], box->size[0], box->size[2], yaw};
}

bool vn_nuscenes_result_of(const vn_label *found, const float *velocity, const vn_nuscenes_sample *sample,
                           vn_nuscenes_result *result)
{
    const vn_nuscenes_class kind = vn_nuscenes_class_of(found->name);
    if (kind >= VN_NUSCENES_CLASSES || found->dont_care)
        return false;

    const vn_box *box = &found->box;
    const vn_vector centre = vn_affine_move(sample->pose, (vn_vector){box->x, box->y, box->z});
    const vn_vector heading = vn_affine_turn(sample->pose, (vn_vector){cosf(box->yaw), sinf(box->yaw), 0});
    const vn_vector motion =
        velocity ? vn_affine_turn(sample->pose, (vn_vector){velocity[0], velocity[1], 0}) : (vn_vector){0, 0, 0};
    const double yaw = atan2(heading.y, heading.x);
    const bool moves = hypot(motion.x, motion.y) > MOVING;

    result->score = found->score;
    result->box = (vn_nuscenes_box){.centre = {centre.x, centre.y, centre.z},
                                    .size = {box->width, box->length, box->height},
                                    .rotation = {(float)cos(yaw / 2), 0, 0, (float)sin(yaw / 2)},
                                    .velocity = {(float)motion.x, (float)motion.y},
                                    .kind = (uint8_t)kind,
                                    .attribute = (uint8_t)(moves ? classes[kind].moving : classes[kind].still)};
    return true;
}
