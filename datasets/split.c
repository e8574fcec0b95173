#include "datasets/split.h"

void vn_split_close(vn_split *split)
{
    if (split)
        split->kind->close(split);
}

const vn_split_summary *vn_split_about(const vn_split *split)
{
    return &split->summary;
}

vn_frame_summary vn_split_frame(const vn_split *split, size_t frame)
{
    return split->kind->frame(split, frame);
}

vn_status vn_split_read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error)
{
    return split->kind->read_points(split, frame, points, error);
}

vn_status vn_split_read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error)
{
    return split->kind->read_labels(split, frame, labels, error);
}
