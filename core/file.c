#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"

vn_status vn_path_format(vn_path *path, vn_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);

    if (length < 0 || (size_t)length >= sizeof path->text)
        return VN_FAIL(error, VN_BAD_INPUT, "%.200s...: the path is too long", path->text);
    return VN_OK;
}

vn_status vn_io_error(const char *path, const char *action, vn_error *error)
{
    return VN_FAIL(error, VN_IO_FAILED, "%s: cannot %s: %s", path, action, strerror(errno));
}

/* A new name outlasts a power cut only once its folder is synced. Some folders and file systems do not allow that. */
static bool sync_name(vn_path path)
{
    const int folder = open(dirname(path.text), O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return true;

    const bool failed = fsync(folder) != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT);
    close(folder);
    return !failed;
}

vn_status vn_folder_make(const char *path, vn_error *error)
{
    vn_path folder;
    VN_TRY(vn_path_format(&folder, error, "%s/", path));

    for (char *slash = strchr(folder.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder.text, 0777) == 0 ? !sync_name(folder) : errno != EEXIST)
            return vn_io_error(folder.text, "create the folder", error);
        *slash = '/';
    }
    return access(folder.text, F_OK) == 0 ? VN_OK : vn_io_error(path, "create the folder", error);
}

vn_status vn_file_open(const char *path, vn_file *file, vn_error *error)
{
    /* O_NONBLOCK: opening a pipe must not wait for its writer. */
    *file = (vn_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0)
        return vn_io_error(path, "open", error);

    struct stat about;
    if (fstat(file->descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        vn_file_close(file);
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is a folder, a pipe or a device, where a file is needed", path);
    }
    file->size = (uint64_t)about.st_size;
    return VN_OK;
}

vn_status vn_file_open_from(vn_origin origin, vn_file *file, vn_error *error)
{
    *file = (vn_file){.path = origin.path, .data = origin.data, .descriptor = -1, .size = origin.size};
    return origin.data ? VN_OK : vn_file_open(origin.path, file, error);
}

static ssize_t read_some(const vn_file *file, uint64_t offset, void *data, size_t size)
{
    if (!file->data)
        return pread(file->descriptor, data, size, (off_t)offset);
    if (offset >= file->size)
        return 0;

    size = vn_min(size, (size_t)(file->size - offset));
    memcpy(data, file->data + offset, size);
    return (ssize_t)size;
}

vn_status vn_file_read(const vn_file *file, uint64_t offset, void *data, size_t size, vn_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read_some(file, offset + done, (char *)data + done, size - done);
        if (count == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: the file is cut short", file->path);
        if (count < 0 && errno != EINTR)
            return vn_io_error(file->path, "read", error);
        if (count > 0)
            done += (size_t)count;
    }
    return VN_OK;
}

void vn_file_close(vn_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

vn_status vn_file_load_part(const vn_file *file, uint64_t offset, size_t size, vn_bytes *bytes, vn_error *error)
{
    *bytes = (vn_bytes){vn_allocate(size + 1, 1, error), size};
    vn_status status = bytes->data ? vn_file_read(file, offset, bytes->data, size, error) : VN_NO_MEMORY;
    if (status != VN_OK) {
        free(bytes->data);
        *bytes = (vn_bytes){0};
    }
    return status;
}

vn_status vn_file_load_within(const char *path, size_t limit, size_t room, vn_bytes *bytes, vn_error *error)
{
    *bytes = (vn_bytes){0};
    vn_file file;
    VN_TRY(vn_file_open(path, &file, error));

    vn_status status = VN_BAD_INPUT;
    if (file.size <= limit)
        status = vn_check_room(path, file.size, room, error);
    else
        vn_error_set(error, "%s: is larger than the limit of %g MiB for such a file", path, (double)limit / VN_MIB);
    if (status == VN_OK)
        status = vn_file_load_part(&file, 0, (size_t)file.size, bytes, error);
    vn_file_close(&file);
    return status;
}

vn_status vn_file_load(const char *path, size_t limit, vn_bytes *bytes, vn_error *error)
{
    return vn_file_load_within(path, limit, 0, bytes, error);
}

int vn_descriptor_create(const char *path, int flags)
{
    const int lowest = open(path, flags | O_CREAT | O_CLOEXEC, 0666);
    if (lowest < 0 || lowest > STDERR_FILENO)
        return lowest;

    const int descriptor = fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(lowest);
    return descriptor;
}

vn_status vn_write_all(int descriptor, const char *path, const void *data, size_t size, vn_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)data + done, size - done);
        if (count < 0 && errno != EINTR)
            return vn_io_error(path, "write", error);
        if (count > 0)
            done += (size_t)count;
    }
    return VN_OK;
}

/* The partial file's name is fixed, so that killed writers leave one at most. A lock keeps two writers apart. */
static vn_status claim_partial(const vn_writer *writer, vn_error *error)
{
    struct stat opened;
    struct stat named;
    bool locked_out = flock(writer->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (locked_out || fstat(writer->descriptor, &opened) != 0 || stat(writer->partial.text, &named) != 0 ||
        opened.st_ino != named.st_ino)
        return VN_FAIL(error, VN_IO_FAILED, "%s: another process is writing it", writer->path.text);

    return ftruncate(writer->descriptor, 0) == 0 ? VN_OK : vn_io_error(writer->path.text, "write", error);
}

vn_status vn_writer_open(const char *path, vn_writer *writer, vn_error *error)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is a folder, a pipe or a device, where a file is to be written", path);

    VN_TRY(vn_path_format(&writer->path, error, "%s", path));
    VN_TRY(vn_path_format(&writer->partial, error, "%s.partial", path));
    writer->descriptor = vn_descriptor_create(writer->partial.text, O_WRONLY);
    if (writer->descriptor < 0)
        return vn_io_error(path, "create", error);

    vn_status status = claim_partial(writer, error);
    if (status != VN_OK)
        close(writer->descriptor);
    return status;
}

vn_status vn_writer_put(vn_writer *writer, const void *data, size_t size, vn_error *error)
{
    return vn_write_all(writer->descriptor, writer->path.text, data, size, error);
}

vn_status vn_writer_close(vn_writer *writer, vn_status status, vn_error *error)
{
    if (status == VN_OK && (fsync(writer->descriptor) != 0 || rename(writer->partial.text, writer->path.text) != 0))
        status = vn_io_error(writer->path.text, "write", error);
    if (status != VN_OK)
        unlink(writer->partial.text);
    else if (!sync_name(writer->path))
        status = vn_io_error(writer->path.text, "write", error);

    close(writer->descriptor);
    return status;
}

vn_status vn_file_save(const char *path, const void *data, size_t size, vn_error *error)
{
    vn_writer writer;
    VN_TRY(vn_writer_open(path, &writer, error));
    return vn_writer_close(&writer, vn_writer_put(&writer, data, size, error), error);
}
