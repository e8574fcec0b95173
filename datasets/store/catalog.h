/* The files that matter in some sources, with a copy in the cache of all but the scans. Archives can be read only
 * from end to end; the copies can be read in any order. */
#ifndef VN_DATASETS_CATALOG_H
#define VN_DATASETS_CATALOG_H

#include "core/memory.h"
#include "datasets/dataset.h"
#include "datasets/store/cache.h"
#include "datasets/store/layout.h"

/* One file, with no padding. The texts are places among the cache's strings. */
typedef struct {
    uint64_t path, id;
    uint64_t problem;  /* why it could not be copied, or 0 */
    uint64_t identity; /* a hash of the copy, or else the member's stamp */
    uint64_t offset;
    uint32_t size, source;
    uint16_t role, half; /* a vn_role and a vn_half */
    uint32_t kitti;
} vn_entry;

typedef struct {
    vn_path folder; /* of the cache */
    vn_reporter reporter;
    vn_holding holding;
    char **sources; /* absolute, sorted, each once */
    size_t source_count;
    uint64_t key;   /* of those names */
    vn_cache cache; /* its records are the entries */
    vn_pool pool;
} vn_catalog;

/* The caller sets the holding, and zeros the rest. It is to be closed even if this fails. */
vn_status vn_catalog_open(vn_catalog *catalog, const char *const *sources, size_t source_count,
                          const vn_dataset_options *options, vn_error *error);
void vn_catalog_close(vn_catalog *catalog);

/* What each stamp starts from. Another release may know other files, or read other values from them. */
uint64_t vn_catalog_first_stamp(const vn_catalog *catalog);

/* The source and the path, for messages. */
vn_path vn_catalog_name(const vn_catalog *catalog, const vn_entry *entry);

/* The copy of a file, or the error that reading it gave. Of an image there are only the first bytes. */
vn_status vn_catalog_load(const vn_catalog *catalog, const vn_entry *entry, vn_bytes *bytes, vn_error *error);

#endif
