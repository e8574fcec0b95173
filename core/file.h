/* Reading files, and writing them so that a crash or a full disk never leaves half of one. */
#ifndef VN_CORE_FILE_H
#define VN_CORE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "core/error.h"

typedef struct {
    char text[4096];
} vn_path;

vn_status vn_path_format(vn_path *path, vn_error *error, const char *format, ...) VN_PRINTF(3);

/* Creates the folder and its missing parents. */
vn_status vn_folder_make(const char *path, vn_error *error);

/* Fails with "path: cannot `action`: " and errno's text. */
vn_status vn_io_error(const char *path, const char *action, vn_error *error);

/* A file on the disk or, with `data`, one whose contents are in memory and whose `path` only names it in messages. */
typedef struct {
    const char *path;
    const void *data;
    size_t size;
} vn_origin;

static inline vn_origin vn_on_disk(const char *path)
{
    return (vn_origin){.path = path};
}

/* A regular file, open for reading at any offset, from any thread. It borrows `path` and `data`. */
typedef struct {
    const char *path;
    const char *data; /* or else there is a descriptor */
    int descriptor;
    uint64_t size;
} vn_file;

vn_status vn_file_open(const char *path, vn_file *file, vn_error *error);
vn_status vn_file_open_from(vn_origin origin, vn_file *file, vn_error *error);
vn_status vn_file_read(const vn_file *file, uint64_t offset, void *data, size_t size, vn_error *error);
void vn_file_close(vn_file *file);

/* A file's contents, for free(). data[size] is a NUL. */
typedef struct {
    char *data;
    size_t size;
} vn_bytes;

/* Refuses a file of more than `limit` bytes without reading it. */
vn_status vn_file_load(const char *path, size_t limit, vn_bytes *bytes, vn_error *error);

/* The same, and it also refuses what vn_check_room would. */
vn_status vn_file_load_within(const char *path, size_t limit, size_t room, vn_bytes *bytes, vn_error *error);

vn_status vn_file_load_part(const vn_file *file, uint64_t offset, size_t size, vn_bytes *bytes, vn_error *error);

/* As open(), with O_CREAT. It never takes the place of a closed standard stream, or what is printed would go there. */
int vn_descriptor_create(const char *path, int flags);

/* Writes all of `data` to a descriptor. `path` is for the message. */
vn_status vn_write_all(int descriptor, const char *path, const void *data, size_t size, vn_error *error);

/* Writes beside `path`, and takes its place only when whole and on the disk. */
typedef struct {
    vn_path path, partial;
    int descriptor;
} vn_writer;

vn_status vn_writer_open(const char *path, vn_writer *writer, vn_error *error);
vn_status vn_writer_put(vn_writer *writer, const void *data, size_t size, vn_error *error);

/* Ends every opened writer. Keeps the new file if `status`, how the writing went, is VN_OK; else the old one. It
 * returns once the new name is on the disk too. */
vn_status vn_writer_close(vn_writer *writer, vn_status status, vn_error *error);

/* The three calls above, for contents that are in memory. */
vn_status vn_file_save(const char *path, const void *data, size_t size, vn_error *error);

#endif
