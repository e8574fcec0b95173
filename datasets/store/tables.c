#include "datasets/store/tables.h"

#include "core/random.h"

static const struct {
    vn_layout layout;
    const char *ending; /* of the table that it starts from. It finds any others with vn_catalog_beside */
    vn_status (*derive)(vn_derivation *from, vn_error *error);
} readers[] = {
    {VN_LAYOUT_DATUMARO, ".json", vn_derive_datumaro},
    {VN_LAYOUT_TRACKLETS, ".xml", vn_derive_tracklets},
    {VN_LAYOUT_NUSCENES, "sample_data.json", vn_derive_nuscenes},
};

static vn_status put_entry(const vn_derivation *from, vn_field id, vn_entry entry, vn_error *error)
{
    const vn_entry *table = from->table;
    if (id.length == 0 || id.length >= VN_ID_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "%.800s: the frame's name \"%.*s\" must have 1 to %d bytes",
                       vn_catalog_name(from->catalog, table).text, VN_FIELD_QUOTE(id), VN_ID_SIZE - 1);

    entry.source = table->source;
    entry.part = table->part;
    entry.layout = table->layout;
    entry.derived = true;
    entry.path = table->path;
    VN_TRY(vn_cache_put_string(from->writer, id.start, id.length, &entry.id, error));
    return vn_cache_put_record(from->writer, &entry, error);
}

vn_status vn_derive_file(const vn_derivation *from, vn_field id, vn_role role, const vn_bytes *contents,
                         vn_error *error)
{
    vn_entry entry = {
        .role = (uint8_t)role, .size = contents->size, .identity = vn_hash(0, contents->data, contents->size)};
    VN_TRY(vn_cache_put_data(from->writer, contents->data, contents->size, &entry.offset, error));
    return put_entry(from, id, entry, error);
}

static vn_status take_labels(void *context, vn_field path, const vn_labels *labels, const vn_error *problem,
                             vn_error *error)
{
    const vn_derivation *from = context;
    if (!problem) {
        const vn_bytes contents = {labels->count ? (char *)labels->items : "", labels->count * sizeof(vn_label)};
        return vn_derive_file(from, vn_scan_id(path), VN_ROLE_LABELS, &contents, error);
    }

    const size_t length = strlen(problem->message);
    vn_entry entry = {.role = VN_ROLE_LABELS, .identity = vn_hash(0, problem->message, length)};
    VN_TRY(vn_cache_put_string(from->writer, problem->message, length, &entry.problem, error));
    return put_entry(from, vn_scan_id(path), entry, error);
}

vn_frame_sink vn_derive_labels(vn_derivation *from)
{
    return (vn_frame_sink){take_labels, from};
}

vn_status vn_table_excerpt(const vn_catalog *catalog, const vn_entry *table, vn_path *name, vn_excerpt *text,
                           vn_error *error)
{
    *name = vn_catalog_name(catalog, table);
    *text = (vn_excerpt){name->text, &catalog->files.file, table->offset, table->size, vn_catalog_room(catalog)};
    return vn_catalog_check(catalog, table, error);
}

vn_status vn_derive_datumaro(vn_derivation *from, vn_error *error)
{
    vn_path name;
    vn_excerpt text;
    const vn_frame_sink sink = vn_derive_labels(from);
    VN_TRY(vn_table_excerpt(from->catalog, from->table, &name, &text, error));
    return vn_datumaro_read(text, &sink, error);
}

/* A table that lies among another layout's labels, with no scans of its own, is some tool's leftover. */
static bool is_in_use(const vn_catalog *catalog, vn_layout layout)
{
    bool has_labels = false;
    for (size_t i = 0; i < catalog->files.record_count; i++) {
        const vn_entry *entry = vn_catalog_entry(catalog, i);
        if (entry->role == VN_ROLE_SCAN && entry->layout == layout)
            return true;
        has_labels |= entry->role == VN_ROLE_LABELS;
    }
    return !has_labels;
}

static vn_status fill_derived(void *context, vn_cache_writer *writer, vn_error *error)
{
    const vn_catalog *catalog = context;
    for (size_t kind = 0; kind < VN_COUNT(readers); kind++) {
        const size_t count = is_in_use(catalog, readers[kind].layout) ? catalog->files.record_count : 0;
        for (size_t i = 0; i < count; i++) {
            const vn_entry *entry = vn_catalog_entry(catalog, i);
            if (entry->role == VN_ROLE_TABLE && entry->layout == readers[kind].layout &&
                vn_field_ends_with(vn_field_of(vn_catalog_id(catalog, entry)), readers[kind].ending))
                VN_TRY(readers[kind].derive(&(vn_derivation){catalog, writer, entry}, error));
        }
    }
    return VN_OK;
}

vn_status vn_tables_open(vn_catalog *catalog, vn_error *error)
{
    size_t first = 0;
    while (first < catalog->files.record_count && vn_catalog_entry(catalog, first)->role != VN_ROLE_TABLE)
        first++;
    if (first == catalog->files.record_count)
        return VN_OK;

    /* Derived entries point among the files' strings, which need not come in the same order twice. */
    const vn_cache_recipe recipe = {.folder = catalog->folder.text,
                                    .extension = "tables",
                                    .key = catalog->key,
                                    .stamp =
                                        vn_hash(catalog->stamp, catalog->files.strings, catalog->files.string_bytes),
                                    .record_size = sizeof(vn_entry),
                                    .fill = fill_derived,
                                    .context = catalog,
                                    .reporter = &catalog->reporter,
                                    .memory = vn_catalog_room(catalog),
                                    .beside_each = VN_INDEX_BYTES,
                                    .source = catalog->sources[0]};
    return vn_cache_open(&recipe, &catalog->derived, error);
}
