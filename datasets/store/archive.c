/* Walking a zip or tar archive with libarchive. */
#include "datasets/store/source.h"

#ifdef VN_COMPRESSION
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

#include "core/random.h"

enum {
    BLOCK_BYTES = 16 << 10,      /* read after every seek, and a zip has one for each member */
    MAX_PADDING_BYTES = 1 << 20, /* after a tar's end; tar itself leaves 10 KiB */
};

static const char *cause_of(struct archive *archive)
{
    const char *cause = archive_error_string(archive);
    return cause ? cause : "no cause is given";
}

static vn_status broken(const char *source, const char *cause, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT, "%s: the archive is cut short or damaged (%s); download or copy it again",
                   source, cause);
}

static vn_status unsupported(const char *name, const char *method, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%.700s: is compressed by a method that libarchive cannot read: %s. Unpack the archive with unzip "
                   "or 7-Zip, and give the folder",
                   name, method);
}

vn_status vn_archive_read(const vn_member *member, uint64_t offset, void *data, size_t size, vn_error *error)
{
    if (member->is_link)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is only a link in the archive; unpack it, or pack it again with the files themselves "
                       "(tar --dereference --hard-dereference, or zip without -y)",
                       member->name);

    /* Asking for more at the end is what makes libarchive compare the checksum. */
    char beyond;
    la_ssize_t count = archive_read_data(member->archive, data, size);
    la_ssize_t more = count >= 0 && offset + size == member->size ? archive_read_data(member->archive, &beyond, 1) : 0;
    if (count == (la_ssize_t)size && more == 0)
        return VN_OK;

    if (archive_read_has_encrypted_entries(member->archive) > 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is encrypted; unpack the archive first", member->name);

    /* As in "ZIP 2.1 (deflation-64-bit)". */
    const char *format = archive_format_name(member->archive);
    const char *cause = count < 0 || more < 0 ? cause_of(member->archive) : "a size is wrong";
    if (format && strstr(format, "deflation-64"))
        return unsupported(member->name, "Deflate64, as Windows uses for large folders", error);
    if (format && strstr(cause, "Unsupported ZIP compression"))
        return unsupported(member->name, format, error);
    return broken(member->name, cause, error);
}

static vn_status visit_entry(const char *source, struct archive_entry *entry, vn_member member,
                             const vn_visitor *visitor, vn_error *error)
{
    const char *path = archive_entry_pathname(entry);
    if (!path)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: a file's name cannot be decoded; unpack the archive first", source);
    if (archive_entry_filetype(entry) == AE_IFDIR || vn_is_junk(path))
        return VN_OK;

    while (strncmp(path, "./", 2) == 0)
        path += 2;
    vn_path name;
    VN_TRY(vn_path_format(&name, error, "%s/%s", source, path));

    member.name = name.text;
    member.path = name.text + strlen(source) + 1;
    member.size = (uint64_t)archive_entry_size(entry);
    member.is_link = archive_entry_hardlink(entry) || archive_entry_filetype(entry) != AE_IFREG;
    return visitor->visit(visitor->context, &member, error);
}

/* libarchive takes a tar for whole if it stops between two members, or turns to a downloader's reserved zeros. */
static vn_status check_end(const vn_file *file, struct archive *archive, vn_error *error)
{
    if ((archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR)
        return VN_OK;
    if (archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
        return broken(file->path, "it has no end mark", error);
    if ((uint64_t)archive_filter_bytes(archive, -1) + MAX_PADDING_BYTES < file->size)
        return broken(file->path, "its files end long before it does", error);
    return VN_OK;
}

static vn_status visit_entries(const vn_file *file, uint64_t stamp, struct archive *archive, const vn_visitor *visitor,
                               vn_error *error)
{
    const char *task = strrchr(file->path, '/') ? strrchr(file->path, '/') + 1 : file->path;
    for (uint64_t index = 0;; index++) {
        struct archive_entry *entry;
        int outcome = archive_read_next_header(archive, &entry);
        if (outcome == ARCHIVE_EOF)
            break;
        if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN)
            return broken(file->path, cause_of(archive), error);

        const vn_member member = {.archive = archive, .stamp = vn_hash(stamp, &index, sizeof index)};
        VN_TRY(visit_entry(file->path, entry, member, visitor, error));

        uint64_t done = (uint64_t)archive_filter_bytes(archive, -1);
        if (done < file->size)
            vn_progress(visitor->reporter, task, done, file->size);
    }
    vn_progress(visitor->reporter, task, file->size, file->size);
    return check_end(file, archive, error);
}

static vn_status visit_file(const vn_file *file, uint64_t stamp, struct archive *archive, const vn_visitor *visitor,
                            vn_error *error)
{
    /* The seekable reader starts from the directory at a zip's end, so it refuses one that is cut short. */
    archive_read_support_format_zip_seekable(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_filter_all(archive);

    if (archive_read_open_fd(archive, file->descriptor, BLOCK_BYTES) == ARCHIVE_OK)
        return visit_entries(file, stamp, archive, visitor, error);
    if (vn_archive_extension_length(vn_field_of(file->path)) > 0)
        return broken(file->path, cause_of(archive), error);
    return VN_FAIL(error, VN_BAD_INPUT, "%s: is neither a folder nor a whole zip or tar archive%s", file->path,
                   vn_field_ends_with(vn_field_of(file->path), ".json")
                       ? ". A configuration goes after --config, and a mix file goes by itself to train or plan"
                       : "");
}

vn_status vn_archive_visit(const char *source, uint64_t stamp, const vn_visitor *visitor, vn_error *error)
{
    vn_file file;
    VN_TRY(vn_file_open(source, &file, error));

    /* libarchive gives names in the locale's encoding, and none if they do not fit it. This is for our thread only. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);

    struct archive *archive = archive_read_new();
    vn_status status = VN_NO_MEMORY;
    if (archive)
        status = visit_file(&file, stamp, archive, visitor, error);
    else
        vn_error_set(error, "%s: out of memory", source);
    archive_read_free(archive);

    uselocale(before);
    if (utf8)
        freelocale(utf8);
    vn_file_close(&file);
    return status;
}
#else
static vn_status refuse(const char *name, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: is not a folder, and this build has no libarchive; unpack it first, "
                   "or install pkg-config, libarchive-dev and liblzf-dev and then build or `pip install "
                   "--force-reinstall --no-cache-dir` voxelnet again",
                   name);
}

vn_status vn_archive_read(const vn_member *member, uint64_t offset, void *data, size_t size, vn_error *error)
{
    (void)offset;
    (void)data;
    (void)size;
    return refuse(member->name, error);
}

vn_status vn_archive_visit(const char *source, uint64_t stamp, const vn_visitor *visitor, vn_error *error)
{
    (void)stamp;
    (void)visitor;
    return refuse(source, error);
}
#endif
