/* A detector's results are a data set that has only labels, in folders of any name; or one file, with a line a frame.
 */
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/labels/kitti.h"
#include "datasets/store/conventions.h"
#include "datasets/store/result_lines.h"

struct vn_results {
    vn_dataset *files; /* or else there are lines */
    vn_conventions conventions;
    vn_result_lines lines;
};

vn_status vn_results_open(const char *source, const vn_dataset_options *options, vn_results **results, vn_error *error)
{
    vn_results *made = *results = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;

    made->lines.memory = options ? (size_t)options->memory : 0;
    vn_status status = vn_is_dataset(source) ? vn_index_open(&source, 1, VN_HOLDS_RESULTS, options, &made->files, error)
                                             : vn_result_lines_open(source, &made->lines, error);
    if (status == VN_OK && made->files && made->files->main.ids.count > 0)
        status = vn_conventions_find(made->files, &made->conventions, error);
    if (status != VN_OK) {
        vn_results_close(made);
        *results = NULL;
    }
    return status;
}

void vn_results_close(vn_results *results)
{
    if (!results)
        return;
    vn_dataset_close(results->files);
    vn_result_lines_close(&results->lines);
    free(results);
}

static const vn_frame_files *files_of(const vn_results *results, const char *id)
{
    const vn_shelf *shelf = &results->files->main;
    size_t index = vn_ids_find(&shelf->ids, vn_field_of(id));
    return index < shelf->ids.count ? &shelf->frames[index] : NULL;
}

bool vn_results_has(const vn_results *results, const char *id)
{
    return results->files ? files_of(results, id) != NULL : vn_result_lines_find(&results->lines, id) != NULL;
}

vn_status vn_results_read(const vn_results *results, const char *id, const vn_camera *camera, vn_labels *labels,
                          vn_error *error)
{
    vn_labels_clear(labels);
    if (!results->files) {
        const struct vn_result_line *line = vn_result_lines_find(&results->lines, id);
        return line ? vn_result_lines_read(&results->lines, line, labels, error) : VN_OK;
    }

    const vn_frame_files *files = files_of(results, id);
    return files ? vn_frame_parse_labels(&results->files->catalog, files, camera, labels, error) : VN_OK;
}

void vn_results_place_rows(const vn_results *results, vn_labels *labels)
{
    if (results->conventions.lidar_rows)
        vn_kitti_interpret(labels, &(vn_label_context){.rows = VN_ROWS_LIDAR});
}
