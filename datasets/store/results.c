/* A detector's results are a data set that has only labels, in folders of any name. */
#include <stdlib.h>
#include <string.h>

#include "datasets/store/annotations.h"

struct vn_results {
    vn_dataset files;
};

vn_status vn_results_open(const char *source, const vn_dataset_options *options, vn_results **results, vn_error *error)
{
    *results = NULL;
    vn_results *opened = vn_allocate(1, sizeof *opened, error);
    if (!opened)
        return VN_NO_MEMORY;
    opened->files.catalog = (vn_catalog){.options = *options, .holding = VN_HOLDS_RESULTS};

    vn_status status = vn_index_open(&opened->files, &source, 1, error);
    if (status == VN_OK && vn_results_count(opened) == 0)
        status =
            VN_FAIL(error, VN_BAD_INPUT, "%s: has no results, which are an ID.txt or ID.json for each frame", source);

    if (status == VN_OK)
        *results = opened;
    else
        vn_results_close(opened);
    return status;
}

void vn_results_close(vn_results *results)
{
    if (results)
        vn_catalog_close(&results->files.catalog);
    free(results);
}

size_t vn_results_count(const vn_results *results)
{
    return results->files.main.ids.count;
}

static const vn_frame_files *files_of(const vn_results *results, const char *id)
{
    const vn_shelf *shelf = &results->files.main;
    size_t index = vn_ids_find(&shelf->ids, (vn_field){id, strlen(id)});
    return index < shelf->ids.count ? &shelf->frames[index] : NULL;
}

bool vn_results_has(const vn_results *results, const char *id)
{
    return files_of(results, id) != NULL;
}

vn_status vn_results_read(const vn_results *results, const char *id, const vn_camera *camera, vn_labels *labels,
                          vn_error *error)
{
    *labels = (vn_labels){.items = labels->items, .capacity = labels->capacity};
    const vn_frame_files *files = files_of(results, id);
    return files ? vn_frame_parse_labels(&results->files.catalog, files, camera, labels, error) : VN_OK;
}
