/* Result files as KITTI's server takes them. They have the same names as labels and calibrations, so nothing but an
 * earlier result is ever replaced. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "datasets/labels/kitti.h"
#include "tools/export/export.h"
#include "tools/outputs.h"

typedef enum {
    HOLDS_NOTHING,
    HOLDS_RESULTS,
    HOLDS_LABELS,
    HOLDS_OTHER,
} contents;

static contents contents_of(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || about.st_size == 0)
        return HOLDS_NOTHING;

    vn_error unused;
    vn_bytes bytes;
    vn_labels rows = {0};
    contents found = HOLDS_OTHER;
    if (vn_file_load(path, VN_MAX_LABEL_BYTES, &bytes, &unused) == VN_OK &&
        vn_labels_parse(path, &bytes, NULL, &rows, &unused) == VN_OK && rows.count > 0)
        found = rows.scored ? HOLDS_RESULTS : HOLDS_LABELS;
    vn_labels_free(&rows);
    free(bytes.data);
    return found;
}

/* A folder that holds labels is refused whole, since an empty label file looks like an empty result. */
static vn_status open_folder(vn_export *export, vn_error *error)
{
    const char *folder = export->folder;
    VN_TRY(vn_folder_make(folder, error));
    DIR *listing = opendir(folder);
    if (!listing)
        return vn_io_error(folder, "open", error);

    vn_status status = VN_OK;
    for (const struct dirent *entry = readdir(listing); entry && status == VN_OK; entry = readdir(listing)) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || strcmp(extension, ".txt") != 0)
            continue;

        vn_path path;
        status = vn_path_format(&path, error, "%s/%s", folder, entry->d_name);
        if (status == VN_OK && contents_of(path.text) == HOLDS_LABELS)
            status = VN_FAIL(error, VN_BAD_INPUT, "%s: holds labels, such as %s; name another folder with -o", folder,
                             entry->d_name);
    }
    closedir(listing);
    return status;
}

static vn_status add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    if (!frame->camera)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has no calibration, which --format kitti needs; use --json instead",
                       frame->scan->name);

    vn_path path;
    VN_TRY(vn_output_path(&path, export->folder, frame->scan->name, ".txt", error));

    contents there = contents_of(path.text);
    if (there != HOLDS_NOTHING && there != HOLDS_RESULTS)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is there already, and is no result file; name another folder with -o",
                       path.text);

    vn_labels rows = {0};
    vn_status status =
        vn_labels_from_detections(frame->boxes, frame->count, export->classes, frame->camera, &rows, error);
    if (status == VN_OK)
        status = vn_kitti_save(path.text, &rows, error);
    vn_labels_free(&rows);
    return status;
}

const vn_export_format vn_kitti_export = {"result file", open_folder, .add = add};
