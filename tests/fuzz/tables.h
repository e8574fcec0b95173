/* What the fuzz targets of tables share: frames that are accepted must have finite boxes with a volume. */
#ifndef VN_FUZZ_TABLES_H
#define VN_FUZZ_TABLES_H

#include <assert.h>
#include <math.h>

#include "datasets/labels/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void check_refusal(const vn_error *error)
{
    assert(strncmp(error->message, "table: ", strlen("table: ")) == 0);
}

static inline vn_status check_frame(void *context, vn_field path, const vn_labels *labels, const vn_error *problem,
                                    vn_error *error)
{
    (void)context, (void)path, (void)error;
    if (problem)
        check_refusal(problem);
    for (size_t i = 0; i < labels->count; i++) {
        const vn_label *label = &labels->items[i];
        const vn_box *box = &label->box;
        assert(label->name[0] &&
               isfinite(box->x + box->y + box->z + box->length + box->width + box->height + box->yaw));
        assert(label->dont_care || (box->length > 0 && box->width > 0 && box->height > 0));
    }
    return VN_OK;
}

#endif
