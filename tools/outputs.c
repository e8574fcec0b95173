#include "tools/outputs.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/safetensors.h"
#include "datasets/points/points.h"

/* A scan's file name with no folder or extension. A frame's id has neither. */
typedef struct {
    const char *text;
    int length;
} stem;

static stem stem_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *text = slash ? slash + 1 : name;
    return (stem){text, (int)(strlen(text) - vn_scan_extension_length(text))};
}

vn_status vn_output_path(vn_path *path, const char *folder, const char *scan, const char *extension, vn_error *error)
{
    stem name = stem_of(scan);
    return vn_path_format(path, error, "%s/%.*s%s", folder, name.length, name.text, extension);
}

vn_path vn_output_name(const char *scan, const char *extension)
{
    vn_path path;
    stem name = stem_of(scan);
    snprintf(path.text, sizeof path.text, "%.*s%s", name.length, name.text, extension);
    return path;
}

bool vn_outputs_clash(const char *scan, const char *other)
{
    stem a = stem_of(scan);
    stem b = stem_of(other);
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

vn_status vn_check_replaceable(const char *path, const char *command, vn_error *error)
{
    struct stat about;
    if (stat(path, &about) != 0 || about.st_size == 0 || !S_ISREG(about.st_mode))
        return VN_OK;

    vn_safetensors file;
    const char *maker = NULL;
    if (vn_safetensors_open(path, &file, error) == VN_OK)
        maker = vn_safetensors_metadata(&file, VN_MADE_BY_KEY);
    bool ours = maker && strcmp(maker, command) == 0;
    vn_safetensors_close(&file);

    if (!ours)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is there already, and %s will not replace it; remove it, or name another file with -o",
                       path, command);
    return VN_OK;
}
