/* The input is read as a results file, and then as the tables, one a line. */
#include "datasets/labels/nuscenes.h"
#include "tests/fuzz/tables.h"

static vn_status check_sample(void *context, const vn_nuscenes_frame *frame, vn_error *error)
{
    const vn_nuscenes_sample *sample = (const void *)frame->record.data;
    assert(sample->sweep_count > 0 && sample->sweep_count <= VN_MAX_SWEEPS);
    assert(frame->record.size ==
           sizeof *sample + sample->box_count * sizeof(vn_nuscenes_box) + sample->sweep_count * sizeof(vn_sweep));
    return frame->labels ? check_frame(context, vn_field_of(frame->scan), frame->labels, NULL, error) : VN_OK;
}

static vn_status check_results(void *context, const char *token, const vn_nuscenes_result *results, size_t count,
                               vn_error *error)
{
    (void)context, (void)token, (void)error;
    for (size_t i = 0; i < count; i++) {
        assert(results[i].box.kind < VN_NUSCENES_CLASSES && results[i].box.size[0] > 0);
        assert(isfinite(results[i].score + vn_nuscenes_yaw(&results[i].box)));
    }
    return VN_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    const vn_file file = {.path = "table", .data = size ? (const char *)data : "", .size = size};
    if (vn_nuscenes_read_results((vn_excerpt){"table", &file, 0, .size = size}, check_results, NULL, &error) != VN_OK)
        check_refusal(&error);

    vn_excerpt tables[VN_NUSCENES_TABLES];
    for (size_t i = 0, start = 0; i < VN_NUSCENES_TABLES; i++) {
        const char *end = memchr(file.data + start, '\n', size - start);
        const size_t length = end ? (size_t)(end + 1 - file.data) - start : size - start;
        tables[i] = (vn_excerpt){"table", length ? &file : NULL, start, .size = length};
        start += length;
    }
    if (vn_nuscenes_read(tables, check_sample, NULL, &error) != VN_OK)
        check_refusal(&error);
    return 0;
}
