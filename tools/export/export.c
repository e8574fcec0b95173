#include "tools/export/export.h"

#include <dirent.h>
#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/outputs.h"

static const vn_export_format *const formats[] = {
    [FORMAT_KITTI] = &vn_kitti_export,           [FORMAT_OPENPCDET] = &vn_openpcdet_export,
    [FORMAT_LABELCLOUD] = &vn_labelcloud_export, [FORMAT_SUSTECHPOINTS] = &vn_sustechpoints_export,
    [FORMAT_DATUMARO] = &vn_datumaro_export,     [FORMAT_NUSCENES] = &vn_nuscenes_export,
};

vn_status vn_export_open(vn_export *export, const vn_options *options, vn_error *error)
{
    export->format = formats[options->format];
    return export->format ? export->format->open(export, error) : VN_OK;
}

vn_status vn_export_add(vn_export *export, const vn_export_frame *frame, vn_error *error)
{
    VN_TRY(export->format->add(export, frame, error));
    export->frames++;
    export->boxes += frame->count;
    return VN_OK;
}

vn_status vn_export_close(vn_export *export, vn_status status, vn_console *console, vn_error *error)
{
    if (export->has_index) {
        vn_error later;
        vn_error *own = status == VN_OK ? error : &later;
        const vn_status ended =
            vn_writer_close(&export->index, vn_export_put_text(&export->index, export->format->index_end, own), own);
        status = status == VN_OK ? ended : status;
    }

    if (export->frames)
        vn_console_note(console, "%s: %zu %s%s", export->folder, export->frames, export->format->noun,
                        vn_plural(export->frames));
    if (export->frames && status == VN_OK && export->format->advice)
        vn_console_note(console, "%s", export->format->advice);
    return status;
}

vn_status vn_export_open_empty(vn_export *export, vn_error *error)
{
    DIR *listing = opendir(export->folder);
    if (!listing)
        return errno == ENOENT ? VN_OK : vn_io_error(export->folder, "open", error);

    const struct dirent *entry = readdir(listing);
    while (entry && entry->d_name[0] == '.')
        entry = readdir(listing);
    if (entry)
        vn_error_set(error, "%s: holds %s already, and labels are never overwritten; name a new folder with -o",
                     export->folder, entry->d_name);
    closedir(listing);
    return entry ? VN_BAD_INPUT : VN_OK;
}

vn_status vn_export_path(const vn_export *export, const char *subfolder, const char *name, const char *extension,
                         vn_path *path, vn_error *error)
{
    vn_path folder;
    VN_TRY(vn_path_format(&folder, error, "%s/%s", export->folder, subfolder));
    VN_TRY(vn_folder_make(folder.text, error));
    VN_TRY(vn_output_path(path, folder.text, name, extension, error));

    struct stat about;
    if (lstat(path->text, &about) == 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is there already, and is not overwritten; each scan needs its own name", path->text);
    return VN_OK;
}

vn_status vn_export_put_text(vn_writer *writer, const char *text, vn_error *error)
{
    return vn_writer_put(writer, text, strlen(text), error);
}

vn_status vn_export_put_json(vn_writer *writer, json_t *json, size_t flags, vn_error *error)
{
    char *text = vn_json_print(json, flags | JSON_REAL_PRECISION(DBL_DIG), error);
    const vn_status status = text ? vn_export_put_text(writer, text, error) : VN_NO_MEMORY;
    free(text);
    return status;
}

vn_status vn_export_save_json(const vn_export *export, const char *subfolder, const char *name, json_t *json,
                              vn_error *error)
{
    vn_path path;
    vn_writer writer;
    vn_status status = vn_export_path(export, subfolder, name, ".json", &path, error);
    if (status == VN_OK)
        status = vn_writer_open(path.text, &writer, error);
    if (status == VN_OK)
        return vn_writer_close(&writer, vn_export_put_json(&writer, json, JSON_INDENT(2), error), error);

    json_decref(json);
    return status;
}

vn_status vn_export_open_index(vn_export *export, const char *subfolder, const char *name, const char *extension,
                               vn_error *error)
{
    vn_path path;
    VN_TRY(vn_export_path(export, subfolder, name, extension, &path, error));
    VN_TRY(vn_writer_open(path.text, &export->index, error));
    export->has_index = true;
    return VN_OK;
}

json_t *vn_export_xyz(float x, float y, float z)
{
    return json_pack("{so so so}", "x", vn_json_float(x), "y", vn_json_float(y), "z", vn_json_float(z));
}
