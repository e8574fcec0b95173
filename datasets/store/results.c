/* A detector's results are a data set that has only labels, in folders of any name. */
#include "datasets/store/annotations.h"

struct vn_results {
    vn_dataset files;
};

vn_status vn_results_open(const char *source, const vn_dataset_options *options, vn_results **results, vn_error *error)
{
    vn_dataset *files;
    vn_status status = vn_index_open(&source, 1, VN_HOLDS_RESULTS, options, &files, error);
    *results = (vn_results *)files;
    return status;
}

void vn_results_close(vn_results *results)
{
    vn_dataset_close((vn_dataset *)results);
}

static const vn_frame_files *files_of(const vn_results *results, const char *id)
{
    const vn_shelf *shelf = &results->files.main;
    size_t index = vn_ids_find(&shelf->ids, vn_field_of(id));
    return index < shelf->ids.count ? &shelf->frames[index] : NULL;
}

bool vn_results_has(const vn_results *results, const char *id)
{
    return files_of(results, id) != NULL;
}

vn_status vn_results_read(const vn_results *results, const char *id, const vn_camera *camera, vn_labels *labels,
                          vn_error *error)
{
    vn_labels_clear(labels);
    const vn_frame_files *files = files_of(results, id);
    return files ? vn_frame_parse_labels(&results->files.catalog, files, camera, labels, error) : VN_OK;
}
