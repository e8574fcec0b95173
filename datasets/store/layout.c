#include "datasets/store/layout.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"
#include "datasets/dataset.h"
#include "datasets/labels/nuscenes.h"
#include "datasets/points/points.h"

typedef struct {
    const char *name;
    vn_role role;
    vn_layout layout;
    bool nests; /* CVAT keeps the folders that a task's .pcd files came in */
} known_folder;

static const known_folder known_folders[] = {
    {"velodyne", VN_ROLE_SCAN, VN_LAYOUT_KITTI, false},
    {"label_2", VN_ROLE_LABELS, VN_LAYOUT_KITTI, false},
    {"calib", VN_ROLE_CALIBRATION, VN_LAYOUT_KITTI, false},
    {"image_2", VN_ROLE_IMAGE, VN_LAYOUT_KITTI, false},
    {"label_all", VN_ROLE_LABELS, VN_LAYOUT_WAYMO, false},
    {"points", VN_ROLE_SCAN, VN_LAYOUT_PLAIN, false},
    {"lidar", VN_ROLE_SCAN, VN_LAYOUT_PLAIN, false},
    {"pointclouds", VN_ROLE_SCAN, VN_LAYOUT_PLAIN, false},
    {"labels", VN_ROLE_LABELS, VN_LAYOUT_PLAIN, false},
    {"label", VN_ROLE_LABELS, VN_LAYOUT_PLAIN, false},
    {"ImageSets", VN_ROLE_LIST, VN_LAYOUT_PLAIN, false},
    {"velodyne_points", VN_ROLE_SCAN, VN_LAYOUT_TRACKLETS, true},
    {"point_clouds", VN_ROLE_SCAN, VN_LAYOUT_DATUMARO, true},
    {"annotations", VN_ROLE_TABLE, VN_LAYOUT_DATUMARO, false},
    {"pointcloud", VN_ROLE_SCAN, VN_LAYOUT_SUPERVISELY, true},
    {"ann", VN_ROLE_LABELS, VN_LAYOUT_SUPERVISELY, true},
    {"LIDAR_TOP", VN_ROLE_SCAN, VN_LAYOUT_NUSCENES, false},
};

const char *vn_known_layouts(void)
{
    return "  KITTI          training/velodyne/ID.bin  training/label_2/ID.txt  training/calib/ID.txt\n"
           "  OpenPCDet      points/ID.npy             labels/ID.txt\n"
           "  SUSTechPOINTS  lidar/ID.pcd              label/ID.json\n"
           "  labelCloud     pointclouds/ID.ply        labels/ID.json           labels/_classes.json\n"
           "  KITTI raw      velodyne_points/data/     tracklet_labels.xml\n"
           "  Datumaro       point_clouds/SUBSET/      annotations/SUBSET.json\n"
           "  Supervisely    pointcloud/ID.pcd         ann/ID.pcd.json\n"
           "  nuScenes       samples/LIDAR_TOP/        v1.0-*/";
}

/* Takes the last name off a path. */
static vn_field take_name(vn_field *path)
{
    size_t end = path->length;
    size_t start = end;
    while (start > 0 && path->start[start - 1] != '/')
        start--;

    path->length = start > 0 ? start - 1 : 0;
    return (vn_field){path->start + start, end - start};
}

/* An archive stands for the folder of its name: label_2.zip may hold the files with no folder around them. */
static vn_field take_folder(vn_field *path)
{
    vn_field folder = take_name(path);
    folder.length -= vn_archive_extension_length(folder);
    return folder;
}

static known_folder folder_named(vn_field name)
{
    for (size_t i = 0; i < VN_COUNT(known_folders); i++) {
        if (vn_field_is(name, known_folders[i].name))
            return known_folders[i];
    }
    return (known_folder){.role = VN_ROLE_NONE};
}

vn_part vn_part_named(vn_field name)
{
    static const char *const names[VN_PARTS] = {"", "training", "testing", "train", "val valid validation", "test"};
    vn_part part = VN_PARTS - 1;
    while (part > VN_PART_NONE && !vn_field_is_any(name, names[part]))
        part--;
    return part;
}

bool vn_is_kitti_half(const char *path)
{
    vn_field rest = vn_field_of(path);
    const vn_part part = vn_part_named(take_folder(&rest));
    return part == VN_PART_TRAINING || part == VN_PART_TESTING;
}

bool vn_is_layout_name(const char *path)
{
    vn_field rest = vn_field_of(path);
    vn_field name = take_folder(&rest);
    return vn_part_named(name) != VN_PART_NONE || folder_named(name).role != VN_ROLE_NONE;
}

vn_field vn_scan_id(vn_field path)
{
    vn_field id = take_name(&path);
    char name[2 * VN_ID_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)vn_min(id.length, sizeof name), id.start);
    id.length -= vn_scan_extension_length(name);
    return id;
}

/* 0 if no file in that role has the name's extension. */
static size_t extension_length(const char *name, vn_role role)
{
    if (role == VN_ROLE_SCAN || role == VN_ROLE_SWEEP)
        return vn_scan_extension_length(name);
    if (role == VN_ROLE_LABELS)
        return vn_labels_extension_length(name);

    static const char *const extensions[VN_ROLE_NONE + 1] = {
        [VN_ROLE_CALIBRATION] = ".txt",
        [VN_ROLE_IMAGE] = ".png .jpg .jpeg",
        [VN_ROLE_LIST] = ".txt .csv",
        [VN_ROLE_TABLE] = ".json",
    };
    const char *dot = strrchr(name, '.');
    return dot && extensions[role] && vn_field_is_any(vn_field_of(dot), extensions[role]) ? strlen(dot) : 0;
}

static bool is_prose(vn_field id)
{
    return strncasecmp(id.start, "readme", 6) == 0 || vn_field_is(id, "license") || vn_field_is(id, "classes");
}

static size_t source_length(const vn_member *member)
{
    return strlen(member->name) - strlen(member->path) - 1;
}

/* That of the last folder of `path`. If it tells nothing, or is only KITTI's training/, a folder further out may: as in
 * val/drive-1/ and val/training/. What lies outside the source does not count. */
static vn_part part_around(const vn_member *member, vn_field path)
{
    const vn_part own = vn_part_named(take_folder(&path));
    while ((own == VN_PART_NONE || own == VN_PART_TRAINING) && path.length > 0 &&
           path.length >= source_length(member)) {
        const vn_part part = vn_part_named(take_folder(&path));
        if (part == VN_PART_VAL || (own == VN_PART_NONE && (part == VN_PART_TRAIN || part == VN_PART_TEST)))
            return part;
    }
    return own;
}

/* Takes the folders off `path` up to the one that says what the file is. `inner` is the last that lay inside that. */
static known_folder take_known_folder(const vn_member *member, vn_field *path, vn_field *inner)
{
    const vn_field name = vn_field_of(member->name);
    const bool may_nest = vn_field_ends_with(name, ".pcd") || vn_field_ends_with(name, ".pcd.json");

    *inner = take_folder(path);
    vn_field rest = *path;
    const known_folder own = folder_named(*inner);
    for (size_t depth = 1; depth == 1 || (may_nest && rest.length > source_length(member)); depth++) {
        const bool in_source = rest.length > source_length(member);
        const vn_field above = take_folder(&rest);
        const known_folder folder = folder_named(above);
        const bool is_raw = folder.layout == VN_LAYOUT_TRACKLETS && vn_field_is(*inner, "data");
        const bool has_splits = depth == 1 && in_source && folder.role != VN_ROLE_NONE && !folder.nests &&
                                vn_part_named(*inner) != VN_PART_NONE;
        if (is_raw || has_splits ||
            (folder.nests && may_nest && in_source && (own.role == VN_ROLE_NONE || own.nests))) {
            *path = rest;
            return folder;
        }
        *inner = above;
    }

    /* What lies in these beside the .pcd files, such as timestamps.txt, is no scan. */
    *inner = vn_field_of("");
    return own.role == VN_ROLE_SCAN && own.nests && !may_nest ? (known_folder){.role = VN_ROLE_NONE} : own;
}

static vn_place place_in_folder(const vn_member *member, vn_field path, vn_field name)
{
    vn_field inner;
    const known_folder folder = take_known_folder(member, &path, &inner);
    if (folder.layout == VN_LAYOUT_NUSCENES) {
        const vn_field outer = take_folder(&path);
        return (vn_place){vn_field_is(outer, "sweeps") ? VN_ROLE_SWEEP : folder.role, vn_part_named(outer),
                          folder.layout, name};
    }

    /* A split may be named inside the layout, as in points/val/ and Datumaro's annotations/val.json. */
    const vn_field stem = {name.start, name.length - extension_length(name.start, folder.role)};
    const bool may_name = folder.layout == VN_LAYOUT_DATUMARO || !folder.nests;
    const vn_part subset = may_name ? vn_part_named(folder.role == VN_ROLE_TABLE ? stem : inner) : VN_PART_NONE;
    return (vn_place){folder.role, subset != VN_PART_NONE ? subset : part_around(member, path), folder.layout, name};
}

/* For a file of no role. A table could as well be a log, and lidar/ is often the folder around a whole data set. */
static bool is_stray(const vn_member *member, vn_field path, vn_field name)
{
    if (!vn_scan_extension_length(name.start) || vn_labels_extension_length(name.start))
        return false;

    take_folder(&path);
    while (path.length > 0 && path.length >= source_length(member))
        if (vn_field_is_any(take_folder(&path), "velodyne points pointclouds"))
            return true;
    return false;
}

vn_place vn_place_of(const vn_member *member, vn_holding holding)
{
    vn_field path = vn_field_of(member->name);
    const vn_field name = take_name(&path);
    if (holding == VN_HOLDS_DATA &&
        vn_field_is_any(name, "tracklet_labels.xml frame_list.txt calib_cam_to_cam.txt calib_velo_to_cam.txt"))
        return (vn_place){VN_ROLE_TABLE, part_around(member, path), VN_LAYOUT_TRACKLETS, name};

    vn_field above = path;
    if (holding == VN_HOLDS_DATA && strncasecmp(take_name(&above).start, "v1.", 3) == 0 &&
        vn_field_is_any(name, VN_NUSCENES_FILES))
        return (vn_place){VN_ROLE_TABLE, VN_PART_NONE, VN_LAYOUT_NUSCENES, name};

    vn_place place = {.role = VN_ROLE_LABELS, .id = name};
    if (holding == VN_HOLDS_DATA)
        place = place_in_folder(member, path, name);
    if (place.role == VN_ROLE_NONE && is_stray(member, path, name))
        return (vn_place){VN_ROLE_STRAY, .id = vn_field_of("")};
    if (place.role == VN_ROLE_LABELS && vn_field_is(name, "_classes.json")) {
        place.role = VN_ROLE_CLASSES;
        return place;
    }

    size_t extension = extension_length(name.start, place.role);
    if (place.role == VN_ROLE_LABELS && place.layout == VN_LAYOUT_SUPERVISELY)
        extension = vn_field_ends_with(name, ".pcd.json") ? strlen(".pcd.json") : 0;
    place.id.length -= place.role == VN_ROLE_TABLE ? 0 : extension;
    if (extension == 0 || is_prose(place.id))
        place.role = VN_ROLE_NONE;
    return place;
}
