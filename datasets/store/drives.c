/* The frames of a tracklet_labels.xml. CVAT names them in frame_list.txt. In a drive of KITTI's raw data they are the
 * numbered scans, and all of them have the calibration of the day. */
#include <stdio.h>
#include <stdlib.h>

#include "datasets/store/tables.h"

/* The file of that name in the nearest folder around the table, or else the only one: it comes in its own archive. */
static const vn_entry *find_around(const vn_derivation *from, const char *name)
{
    const vn_catalog *catalog = from->catalog;
    const char *table = vn_catalog_path(catalog, from->table);
    const vn_entry *nearest = NULL;
    const vn_entry *last = NULL;
    size_t count = 0;
    for (size_t i = 0; i < catalog->files.record_count; i++) {
        const vn_entry *entry = vn_catalog_entry(catalog, i);
        if (entry->role != VN_ROLE_TABLE || !vn_field_is(vn_field_of(vn_catalog_id(catalog, entry)), name))
            continue;

        const char *path = vn_catalog_path(catalog, entry);
        if (strncmp(path, table, strlen(path) - strlen(name)) == 0 &&
            (!nearest || strlen(path) > strlen(vn_catalog_path(catalog, nearest))))
            nearest = entry;
        last = entry;
        count++;
    }
    return nearest || count > 1 ? nearest : last;
}

/* The day's two files as one text, for free(); or no bytes. */
static vn_status load_calibration(const vn_derivation *from, vn_bytes *joined, vn_error *error)
{
    const vn_entry *files[] = {find_around(from, "calib_velo_to_cam.txt"), find_around(from, "calib_cam_to_cam.txt")};
    if (!files[0] || !files[1])
        return VN_OK;
    if (files[0]->size + files[1]->size >= VN_MAX_CALIBRATION_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%.800s: is larger than the limit of 1 MiB for a calibration",
                       vn_catalog_name(from->catalog, files[files[1]->size > files[0]->size]).text);

    joined->data = vn_allocate(files[0]->size + files[1]->size + 2, 1, error);
    if (!joined->data)
        return VN_NO_MEMORY;
    for (size_t i = 0; i < 2; i++) {
        VN_TRY(vn_catalog_check(from->catalog, files[i], error));
        VN_TRY(vn_file_read(&from->catalog->files.file, files[i]->offset, joined->data + joined->size, files[i]->size,
                            error));
        joined->size += files[i]->size;
        joined->data[joined->size++] = '\n';
    }

    /* Each frame's copy will bear the table's name, so this is the time to blame the right files. */
    const vn_path name = vn_catalog_name(from->catalog, files[1]);
    vn_path both;
    VN_TRY(vn_path_format(&both, error, "%.800s, joined below calib_velo_to_cam.txt", name.text));
    return vn_calibration_parse(both.text, joined, &(vn_calibration){0}, error);
}

typedef struct {
    vn_derivation *from;
    vn_path name;
    vn_tracklets tracklets;
    vn_bytes list, calibration;
} drive_reader;

static vn_status give_frame(drive_reader *drive, size_t frame, const char *id, vn_error *error)
{
    const vn_frame_sink sink = vn_derive_labels(drive->from);
    if (drive->calibration.size)
        VN_TRY(vn_derive_file(drive->from, vn_field_of(id), VN_ROLE_CALIBRATION, &drive->calibration, error));
    return vn_tracklets_give(&drive->tracklets, drive->name.text, frame, vn_field_of(id), &sink, error);
}

static bool is_raw_scan(const vn_entry *entry, const vn_entry *table)
{
    return entry->role == VN_ROLE_SCAN && entry->layout == VN_LAYOUT_TRACKLETS && entry->part == table->part;
}

/* Without scans, the frames that have poses. */
static vn_status give_numbered(drive_reader *drive, vn_error *error)
{
    const vn_catalog *catalog = drive->from->catalog;
    bool has_scans = false;
    for (size_t i = 0; i < catalog->files.record_count; i++) {
        const vn_entry *scan = vn_catalog_entry(catalog, i);
        const char *id = vn_catalog_id(catalog, scan);
        if (!is_raw_scan(scan, drive->from->table) || id[strspn(id, "0123456789")])
            continue;
        has_scans = true;
        VN_TRY(give_frame(drive, vn_min(strtoul(id, NULL, 10), UINT32_MAX - 1), id, error));
    }

    const vn_tracklet_pose *poses = drive->tracklets.poses;
    for (size_t i = 0; i < drive->tracklets.count && !has_scans; i++) {
        char id[16];
        snprintf(id, sizeof id, "%010lu", (unsigned long)poses[i].frame);
        if (i == 0 || poses[i].frame != poses[i - 1].frame)
            VN_TRY(give_frame(drive, poses[i].frame, id, error));
    }
    return VN_OK;
}

/* CVAT exports only .pcd files. */
static bool has_kittis_scans(const vn_derivation *from)
{
    for (size_t i = 0; i < from->catalog->files.record_count; i++) {
        const vn_entry *scan = vn_catalog_entry(from->catalog, i);
        if (is_raw_scan(scan, from->table))
            return !vn_field_ends_with(vn_field_of(vn_catalog_path(from->catalog, scan)), ".pcd");
    }
    return false;
}

static vn_status read_drive(drive_reader *drive, vn_error *error)
{
    const vn_catalog *catalog = drive->from->catalog;
    vn_excerpt xml;
    VN_TRY(vn_table_excerpt(catalog, drive->from->table, &drive->name, &xml, error));
    VN_TRY(vn_tracklets_read(xml, &drive->tracklets, error));

    const vn_entry *list = vn_catalog_beside(catalog, drive->from->table, "frame_list.txt");
    if (list) {
        vn_text text;
        const vn_path name = vn_catalog_name(catalog, list);
        const vn_frame_sink sink = vn_derive_labels(drive->from);
        VN_TRY(vn_catalog_load(catalog, list, &drive->list, error));
        VN_TRY(vn_text_open(name.text, &drive->list, &text, error));
        return vn_tracklets_give_listed(&drive->tracklets, drive->name.text, text, &sink, error);
    }

    drive->tracklets.from_kitti |= has_kittis_scans(drive->from);
    if (!drive->tracklets.from_kitti)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%.800s: looks like CVAT's, but the frame_list.txt that names its frames is not beside it",
                       drive->name.text);
    VN_TRY(load_calibration(drive->from, &drive->calibration, error));
    return give_numbered(drive, error);
}

vn_status vn_derive_tracklets(vn_derivation *from, vn_error *error)
{
    drive_reader drive = {.from = from};
    const vn_status status = read_drive(&drive, error);
    free(drive.tracklets.poses);
    free(drive.list.data);
    free(drive.calibration.data);
    return status;
}
