#include "datasets/store/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/dataset.h"

size_t vn_archive_extension_length(vn_field name)
{
    static const char *const extensions[] = {".zip",      ".tar",    ".tar.gz",  ".tgz",     ".tar.bz2", ".tbz2",
                                             ".tbz",      ".tar.xz", ".txz",     ".tar.zst", ".tzst",    ".tar.lz4",
                                             ".tar.lzma", ".tar.lz", ".tar.lzo", ".tar.z"};
    for (size_t i = 0; i < VN_COUNT(extensions); i++) {
        if (vn_field_ends_with(name, extensions[i]))
            return strlen(extensions[i]);
    }
    return 0;
}

bool vn_is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool vn_is_dataset(const char *path)
{
    return vn_archive_extension_length(vn_field_of(path)) > 0 || vn_is_folder(path);
}

uint64_t vn_stamp_of(const struct stat *about)
{
    /* Not the device, whose number may change with each mount. */
    const int64_t facts[] = {(int64_t)about->st_ino, about->st_size,        about->st_mtim.tv_sec,
                             about->st_mtim.tv_nsec, about->st_ctim.tv_sec, about->st_ctim.tv_nsec};
    return vn_hash(0, facts, sizeof facts);
}

static bool is_junk_name(vn_field name)
{
    static const char *const litter[] = {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN",
                                         "System Volume Information"};
    for (size_t i = 0; i < VN_COUNT(litter); i++) {
        if (vn_field_is(name, litter[i]))
            return true;
    }
    return name.start[0] == '.' && !vn_field_is(name, ".") && !vn_field_is(name, "..");
}

bool vn_is_junk(const char *path)
{
    while (*path) {
        size_t length = strcspn(path, "/");
        if (is_junk_name((vn_field){path, length}))
            return true;
        path += length + (path[length] == '/');
    }
    return false;
}

vn_status vn_source_visit(const char *source, const vn_visitor *visitor, vn_error *error)
{
    struct stat about;
    if (stat(source, &about) != 0)
        return vn_io_error(source, "open", error);
    if (S_ISDIR(about.st_mode))
        return vn_folder_visit(source, visitor, error);
    return vn_archive_visit(source, vn_stamp_of(&about), visitor, error);
}

vn_status vn_member_read(const vn_member *member, uint64_t offset, void *data, size_t size, vn_error *error)
{
    if (member->archive)
        return vn_archive_read(member, offset, data, size, error);

    vn_file file;
    VN_TRY(vn_file_open(member->name, &file, error));
    vn_status status = vn_file_read(&file, offset, data, size, error);
    vn_file_close(&file);
    return status;
}

vn_status vn_member_check_size(const vn_member *member, uint64_t limit, vn_error *error)
{
    if (member->size > limit)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is larger than the limit of %g MiB for such a file", member->name,
                       (double)limit / VN_MIB);
    return VN_OK;
}

vn_status vn_member_load(const vn_member *member, size_t limit, vn_bytes *bytes, vn_error *error)
{
    *bytes = (vn_bytes){0};
    VN_TRY(vn_member_check_size(member, limit, error));
    bytes->size = (size_t)member->size;
    bytes->data = vn_allocate(bytes->size + 1, 1, error);

    vn_status status = bytes->data ? vn_member_read(member, 0, bytes->data, bytes->size, error) : VN_NO_MEMORY;
    if (status != VN_OK) {
        free(bytes->data);
        *bytes = (vn_bytes){0};
    }
    return status;
}
