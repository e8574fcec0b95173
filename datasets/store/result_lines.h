/* Results as `detect --json` prints them: a JSON object a line, with a "scan" and its "boxes". */
#ifndef VN_DATASETS_RESULT_LINES_H
#define VN_DATASETS_RESULT_LINES_H

#include "datasets/dataset.h"

/* Only the lines' places are kept in memory. Start from {0}, but for `memory`. */
typedef struct {
    size_t memory; /* the most that they and the parsing of one may take. 0: no limit */
    char *path;
    struct vn_result_line *lines; /* by id */
    size_t count, capacity;
} vn_result_lines;

/* Checks every line, of at most VN_MAX_LABEL_BYTES. Close it whether or not this fails. */
vn_status vn_result_lines_open(const char *path, vn_result_lines *results, vn_error *error);
void vn_result_lines_close(vn_result_lines *results);

/* NULL if that frame has none. */
const struct vn_result_line *vn_result_lines_find(const vn_result_lines *results, const char *id);
vn_status vn_result_lines_read(const vn_result_lines *results, const struct vn_result_line *line, vn_labels *labels,
                               vn_error *error);

/* One line. A scan's path gives the id that the scan has in a data set. Messages do not say where the line stands. */
vn_status vn_result_line_parse(const vn_bytes *line, char id[VN_ID_SIZE], vn_labels *labels, vn_error *error);

#endif
