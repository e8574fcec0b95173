/* Walking a folder, through symbolic links but not around in them. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/store/source.h"

typedef struct {
    const vn_visitor *visitor;
    vn_path name; /* of the file or folder at hand */
    size_t source_length;
    char *folders; /* the names of all that have been found, each with its NUL */
    size_t folder_bytes, folder_capacity;
    uint64_t *links; /* the stamps of the links to folders that have been followed */
    size_t link_count, link_capacity;
} folder_walk;

static vn_status queue_folder(folder_walk *walk, vn_error *error)
{
    size_t size = strlen(walk->name.text) + 1;
    char *folders = vn_grow(walk->folders, &walk->folder_capacity, walk->folder_bytes + size, 1, error);
    if (!folders)
        return VN_NO_MEMORY;

    memcpy(folders + walk->folder_bytes, walk->name.text, size);
    walk->folders = folders;
    walk->folder_bytes += size;
    return VN_OK;
}

/* Whether the link at hand leads to a folder that contains it, and so to whatever lies beside the data. */
static bool leads_upwards(const folder_walk *walk)
{
    vn_path home = walk->name;
    *strrchr(home.text, '/') = '\0';

    vn_path from;
    vn_path to;
    if (!realpath(home.text, from.text) || !realpath(walk->name.text, to.text))
        return false;

    size_t length = strlen(to.text);
    return strncmp(from.text, to.text, length) == 0 && (length == 1 || from.text[length] == '/' || !from.text[length]);
}

/* Each link is followed once, which bounds the walk however the links are tangled. */
static vn_status follow_link(folder_walk *walk, const struct stat *link, vn_error *error)
{
    const char *own_name = strrchr(walk->name.text, '/');
    uint64_t stamp = vn_hash(vn_stamp_of(link), own_name, strlen(own_name));
    for (size_t i = 0; i < walk->link_count; i++) {
        if (walk->links[i] == stamp)
            return VN_OK;
    }

    uint64_t *links = vn_grow(walk->links, &walk->link_capacity, walk->link_count + 1, sizeof *links, error);
    if (!links)
        return VN_NO_MEMORY;
    walk->links = links;
    links[walk->link_count++] = stamp;
    return leads_upwards(walk) ? VN_OK : queue_folder(walk, error);
}

static vn_status walk_entry(folder_walk *walk, vn_error *error)
{
    struct stat own;
    if (lstat(walk->name.text, &own) != 0)
        return errno == ENOENT ? VN_OK : vn_io_error(walk->name.text, "open", error);
    if (S_ISDIR(own.st_mode))
        return queue_folder(walk, error);

    /* A link to nowhere counts as a file, so that whoever wants it learns why it cannot be read. */
    struct stat target;
    const struct stat *about = S_ISLNK(own.st_mode) && stat(walk->name.text, &target) == 0 ? &target : &own;
    if (S_ISDIR(about->st_mode))
        return follow_link(walk, &own, error);

    const vn_member member = {.name = walk->name.text,
                              .path = walk->name.text + walk->source_length + 1,
                              .size = (uint64_t)about->st_size,
                              .stamp = vn_stamp_of(about)};
    return walk->visitor->visit(walk->visitor->context, &member, error);
}

static vn_status walk_entries(folder_walk *walk, DIR *folder, vn_error *error)
{
    char *name = walk->name.text;
    size_t length = strlen(name);
    for (;;) {
        name[length] = '\0';
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno == 0 ? VN_OK : vn_io_error(name, "list the folder", error);
        if (entry->d_name[0] == '.' || vn_is_junk(entry->d_name))
            continue;

        size_t size = strlen(entry->d_name) + 1;
        if (length + 1 + size > sizeof walk->name.text)
            return VN_FAIL(error, VN_BAD_INPUT, "%.200s...: the path is too long", name);
        name[length] = '/';
        memcpy(name + length + 1, entry->d_name, size);
        VN_TRY(walk_entry(walk, error));
    }
}

static vn_status walk_folder(folder_walk *walk, vn_error *error)
{
    DIR *folder = opendir(walk->name.text);
    if (!folder)
        return vn_io_error(walk->name.text, "list the folder", error);

    vn_status status = walk_entries(walk, folder, error);
    closedir(folder);
    return status;
}

vn_status vn_folder_visit(const char *source, const vn_visitor *visitor, vn_error *error)
{
    folder_walk walk = {.visitor = visitor, .source_length = strlen(source)};
    VN_TRY(vn_path_format(&walk.name, error, "%s", source));

    vn_status status = queue_folder(&walk, error);
    for (size_t next = 0; status == VN_OK && next < walk.folder_bytes;) {
        size_t size = strlen(walk.folders + next) + 1;
        memcpy(walk.name.text, walk.folders + next, size);
        next += size;
        status = walk_folder(&walk, error);
    }
    free(walk.folders);
    free(walk.links);
    return status;
}
