/* The files in a folder or an archive, visited one after another in no particular order. */
#ifndef VN_DATASETS_SOURCE_H
#define VN_DATASETS_SOURCE_H

#include <sys/stat.h>

#include "datasets/text.h"

/* It lasts for one call of the visitor, and can be read once. */
typedef struct {
    const char *name; /* the source, a slash and the path */
    const char *path; /* within the source */
    uint64_t size;
    uint64_t stamp;          /* the same for two names of one file, until the file changes */
    struct archive *archive; /* NULL in a folder */
    bool is_link;            /* in an archive, which then does not hold the contents here */
} vn_member;

typedef struct {
    vn_status (*visit)(void *context, const vn_member *member, vn_error *error);
    void *context;
    const vn_reporter *reporter; /* is told how much of an archive has gone by */
} vn_visitor;

/* Passes over hidden files and what file managers leave behind. */
vn_status vn_source_visit(const char *source, const vn_visitor *visitor, vn_error *error);

vn_status vn_member_check_size(const vn_member *member, uint64_t limit, vn_error *error);

/* Refuses a member of more than `limit` bytes without reading it. */
vn_status vn_member_load(const vn_member *member, size_t limit, vn_bytes *bytes, vn_error *error);

/* Reads a piece. Each must start where the last one ended. */
vn_status vn_member_read(const vn_member *member, uint64_t offset, void *data, size_t size, vn_error *error);

/* The length of ".zip", ".tar.gz" or the like at the end of a name, or 0. */
size_t vn_archive_extension_length(vn_field name);

bool vn_is_folder(const char *path);

/* Of a file's identity, size and times. */
uint64_t vn_stamp_of(const struct stat *about);

/* Between source.c and the two kinds of source. */
bool vn_is_junk(const char *path);
vn_status vn_folder_visit(const char *source, const vn_visitor *visitor, vn_error *error);
vn_status vn_archive_visit(const char *source, uint64_t stamp, const vn_visitor *visitor, vn_error *error);
vn_status vn_archive_read(const vn_member *member, uint64_t offset, void *data, size_t size, vn_error *error);

#endif
