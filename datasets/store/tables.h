/* Some layouts have a few tables where others have a file for each frame. A table's reader makes the entries that those
 * files would have had, once, and the rest of the store treats them like any others. */
#ifndef VN_DATASETS_STORE_TABLES_H
#define VN_DATASETS_STORE_TABLES_H

#include "datasets/labels/tables.h"
#include "datasets/store/catalog.h"

/* Opens catalog->derived, given the files. */
vn_status vn_tables_open(vn_catalog *catalog, vn_error *error);

/* What a reader works with. */
typedef struct {
    const vn_catalog *catalog;
    vn_cache_writer *writer;
    const vn_entry *table; /* the entries that are made take its path, source, part and layout */
} vn_derivation;

/* The readers, which tables.c lists. */
vn_status vn_derive_datumaro(vn_derivation *from, vn_error *error);
vn_status vn_derive_nuscenes(vn_derivation *from, vn_error *error);
vn_status vn_derive_tracklets(vn_derivation *from, vn_error *error);

/* Gives a frame a file in some role. That of labels holds vn_label structs. */
vn_status vn_derive_file(const vn_derivation *from, vn_field id, vn_role role, const vn_bytes *contents,
                         vn_error *error);

/* Gives each frame that it hears of its labels. */
vn_frame_sink vn_derive_labels(vn_derivation *from);

/* The copy of a table, whose name is kept in `name`; or the error that reading it gave. */
vn_status vn_table_excerpt(const vn_catalog *catalog, const vn_entry *table, vn_path *name, vn_excerpt *text,
                           vn_error *error);

#endif
