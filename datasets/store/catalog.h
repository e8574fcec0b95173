/* The files that matter in some sources, with a copy in the cache of all but the scans. Archives can be read only
 * from end to end; the copies can be read in any order. */
#ifndef VN_DATASETS_CATALOG_H
#define VN_DATASETS_CATALOG_H

#include "core/memory.h"
#include "datasets/dataset.h"
#include "datasets/store/cache.h"
#include "datasets/store/layout.h"

/* One file, or one frame's share of a table, with no padding. The texts are places among the caches' strings. */
typedef struct {
    uint64_t path, id;
    uint64_t problem;  /* why it could not be copied, or 0 */
    uint64_t identity; /* a hash of the copy, or else the member's stamp */
    uint64_t offset, size;
    uint32_t source;
    uint8_t role, part, layout; /* a vn_role, a vn_part and a vn_layout */
    uint8_t derived;            /* from a table. Its path is still among the files' strings */
} vn_entry;

typedef struct {
    vn_path folder; /* of the cache */
    vn_reporter reporter;
    vn_holding holding;
    char **sources; /* absolute, sorted, each once */
    size_t source_count;
    uint64_t key;            /* of those names */
    uint64_t stamp;          /* of the files */
    vn_cache files, derived; /* their records are the entries. See tables.h */
    vn_pool pool;
    size_t memory; /* as the options state it */
} vn_catalog;

enum {
    VN_INDEX_BYTES = 48 /* that index.c takes for each entry, to sort them */
};

/* What its memory leaves for reading a file. 0: no limit. */
size_t vn_catalog_room(const vn_catalog *catalog);

/* The caller sets the holding, and zeros the rest. It is to be closed even if this fails. */
vn_status vn_catalog_open(vn_catalog *catalog, const char *const *sources, size_t source_count,
                          const vn_dataset_options *options, vn_error *error);
void vn_catalog_close(vn_catalog *catalog);

/* What each stamp starts from. Another release may know other files, or read other values from them. */
uint64_t vn_catalog_first_stamp(const vn_catalog *catalog);

/* The files come first. */
static inline size_t vn_catalog_count(const vn_catalog *catalog)
{
    return catalog->files.record_count + catalog->derived.record_count;
}

const vn_entry *vn_catalog_entry(const vn_catalog *catalog, size_t index);
const char *vn_catalog_id(const vn_catalog *catalog, const vn_entry *entry);
const char *vn_catalog_path(const vn_catalog *catalog, const vn_entry *entry); /* within its source */

/* The source and the path, for messages. */
vn_path vn_catalog_name(const vn_catalog *catalog, const vn_entry *entry);

bool vn_catalog_same_folder(const vn_catalog *catalog, const vn_entry *a, const vn_entry *b);

/* The table of that name in the same folder, or NULL. */
const vn_entry *vn_catalog_beside(const vn_catalog *catalog, const vn_entry *entry, const char *name);

/* Fails with the error that reading the file gave, if any. */
vn_status vn_catalog_check(const vn_catalog *catalog, const vn_entry *entry, vn_error *error);

/* The copy of a file. That of an image is only its width and height, as two uint32_t. */
vn_status vn_catalog_load(const vn_catalog *catalog, const vn_entry *entry, vn_bytes *bytes, vn_error *error);

#endif
