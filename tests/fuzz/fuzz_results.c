/* Any bytes as a line of `detect --json`. The boxes that are accepted must be fit to score. */
#include <assert.h>
#include <string.h>

#include "datasets/store/result_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    vn_labels labels = {0};
    char id[VN_ID_SIZE];
    if (vn_result_line_parse(&(vn_bytes){(char *)data, size}, id, &labels, &error) == VN_OK) {
        assert(strlen(id) < VN_ID_SIZE);
        for (const vn_label *label = labels.items; labels.count && label < labels.items + labels.count; label++)
            assert(isfinite(label->box.x + label->box.length + label->box.yaw + label->score));
    }
    vn_labels_free(&labels);
    return 0;
}
