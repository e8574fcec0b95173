/* Writes simulated scenes in KITTI's layout, or varied ones in that of OpenPCDet's custom data set. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "core/file.h"
#include "core/wording.h"
#include "datasets/labels/kitti.h"
#include "datasets/simulator/simulator.h"

typedef struct {
    const char *folder;
    vn_camera camera;
    vn_labels labels;
} recording;

/* As on KITTI's car, the camera is a little ahead of the lidar and below it. */
static vn_camera mounted_camera(void)
{
    vn_camera camera = vn_camera_ideal();
    camera.from_lidar[1][3] = -0.08;
    camera.from_lidar[2][3] = -0.27;
    return camera;
}

static vn_status require_empty(const char *folder, vn_error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return VN_OK; /* it is absent, or making it will say what is wrong */

    bool empty = true;
    for (struct dirent *entry; empty && (entry = readdir(listing));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(listing);
    if (!empty)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the folder is not empty, and a data set is never overwritten; name another, or remove it",
                       folder);
    return VN_OK;
}

/* Makes the file's folder too. */
static vn_status frame_path(const recording *out, const char *kind, size_t index, const char *ending, vn_path *path,
                            vn_error *error)
{
    VN_TRY(vn_path_format(path, error, "%s/%s", out->folder, kind));
    VN_TRY(vn_folder_make(path->text, error));
    return vn_path_format(path, error, "%s/%s/%06zu.%s", out->folder, kind, index, ending);
}

/* KITTI's levels: fully visible, partly hidden, largely hidden, and unknown, which no difficulty counts. */
static double occlusion_of(const vn_visibility *visibility)
{
    return (visibility->hidden_share > 0.1) + (visibility->hidden_share > 0.5) + (visibility->hidden_share > 0.85);
}

static vn_status label_view(recording *out, const vn_scene *scene, vn_error *error)
{
    out->labels.count = 0;
    for (size_t i = 0; i < scene->object_count; i++) {
        const vn_object *object = &scene->objects[i];
        vn_label label = vn_label_of(vn_scene_class_names[object->class_index], &object->box, 1);
        if (!vn_kitti_project(&label, &out->camera))
            continue;

        label.kitti.occlusion = occlusion_of(&scene->visibility[i]);
        VN_TRY(vn_labels_add(&out->labels, &label, error));
    }
    return VN_OK;
}

/* The labels go last: a frame that was cut short has none, and so is never trained on. */
static vn_status save_kitti_frame(recording *out, size_t index, const vn_scene *scene, vn_error *error)
{
    vn_path path;
    VN_TRY(frame_path(out, "training/calib", index, "txt", &path, error));
    VN_TRY(vn_camera_save(path.text, &out->camera, error));

    VN_TRY(frame_path(out, "training/velodyne", index, "bin", &path, error));
    VN_TRY(vn_file_save(path.text, scene->points, scene->point_count * sizeof *scene->points, error));

    VN_TRY(label_view(out, scene, error));
    VN_TRY(frame_path(out, "training/label_2", index, "txt", &path, error));
    return vn_kitti_save(path.text, &out->labels, error);
}

static vn_status save_lidar_frame(const recording *out, size_t index, const vn_scene *scene, vn_error *error)
{
    vn_path path;
    VN_TRY(frame_path(out, "points", index, "bin", &path, error));
    VN_TRY(vn_file_save(path.text, scene->points, scene->point_count * sizeof *scene->points, error));

    vn_writer writer;
    VN_TRY(frame_path(out, "labels", index, "txt", &path, error));
    VN_TRY(vn_writer_open(path.text, &writer, error));
    vn_status status = VN_OK;
    for (size_t i = 0; i < scene->object_count && status == VN_OK; i++) {
        const vn_box *box = &scene->objects[i].box;
        char line[128];
        const size_t length =
            vn_format(line, sizeof line, "%.3f %.3f %.3f %.3f %.3f %.3f %.4f %s\n", box->x, box->y, box->z, box->length,
                      box->width, box->height, box->yaw, vn_scene_class_names[scene->objects[i].class_index]);
        status = vn_writer_put(&writer, line, length, error);
    }
    return vn_writer_close(&writer, status, error);
}

static vn_status save_split(const char *folder, const char *name, size_t first, size_t end, vn_error *error)
{
    vn_path path;
    vn_writer writer;
    VN_TRY(vn_path_format(&path, error, "%s/ImageSets", folder));
    VN_TRY(vn_folder_make(path.text, error));
    VN_TRY(vn_path_format(&path, error, "%s/ImageSets/%s.txt", folder, name));
    VN_TRY(vn_writer_open(path.text, &writer, error));

    vn_status status = VN_OK;
    for (size_t index = first; index < end && status == VN_OK; index++) {
        char line[32];
        status = vn_writer_put(&writer, line, (size_t)snprintf(line, sizeof line, "%06zu\n", index), error);
    }
    return vn_writer_close(&writer, status, error);
}

vn_status vn_simulation_write(const vn_simulation *simulation, size_t frame_count, const char *folder,
                              const vn_reporter *reporter, vn_error *error)
{
    if (frame_count == 0 || frame_count > VN_SIMULATION_MAX_FRAMES)
        return VN_FAIL(error, VN_BAD_INPUT, "cannot simulate %zu frames; choose 1 to %d", frame_count,
                       VN_SIMULATION_MAX_FRAMES);
    if (!*folder)
        return VN_FAIL(error, VN_BAD_INPUT, "the folder for the simulated data set has no name");
    VN_TRY(require_empty(folder, error));

    recording out = {.folder = folder, .camera = mounted_camera(), .labels.format = VN_LABELS_KITTI};
    vn_status status = VN_OK;
    for (size_t index = 0; index < frame_count && status == VN_OK; index++) {
        vn_scene scene;
        status = vn_scene_simulate(simulation, index, &scene, error);
        if (status == VN_OK)
            status = simulation->varied ? save_lidar_frame(&out, index, &scene, error)
                                        : save_kitti_frame(&out, index, &scene, error);
        if (status == VN_OK)
            vn_progress(reporter, "simulating", index + 1, frame_count);
        vn_scene_free(&scene);
    }
    vn_labels_free(&out.labels);
    VN_TRY(status);

    size_t training = frame_count - frame_count / 5;
    VN_TRY(save_split(folder, "train", 0, training, error));
    return training < frame_count ? save_split(folder, "val", training, frame_count, error) : VN_OK;
}
