/* Any bytes as a label file of every format, and as labelCloud's _classes.json. Objects that are accepted must have
 * finite boxes with a volume, and must be fit to score. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "datasets/metrics/metric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(const vn_label *label)
{
    const vn_box *box = &label->box;
    bool finite = isfinite(box->x + box->y + box->z + box->length + box->width + box->height + box->yaw + label->score);
    bool solid = box->length > 0 && box->width > 0 && box->height > 0;
    return label->name[0] && !label->name[VN_NAME_SIZE - 1] && finite && solid == !label->dont_care;
}

static void score(const vn_labels *labels, vn_metric_kind kind)
{
    static vn_scores scores;
    vn_error error;
    vn_metric *metric;
    if (vn_metric_create(&(vn_metric_settings){.kind = kind}, &metric, &error) == VN_OK &&
        vn_metric_add(metric, labels, labels, &error) == VN_OK) {
        vn_metric_finish(metric, &scores);
        if (!(scores.mean_ap >= 0 && scores.mean_ap <= 100))
            abort();
    }
    vn_metric_free(metric);
}

static void parse(const char *name, const vn_bytes *bytes, vn_angle_unit angles, vn_row_convention rows)
{
    const vn_camera camera = vn_camera_ideal();
    vn_labels labels = {0};
    vn_error error;
    if (vn_labels_parse(name, bytes, &(vn_label_context){&camera, angles, .rows = rows}, &labels, &error) != VN_OK &&
        (labels.count || strncmp(error.message, name, strlen(name)) != 0))
        abort();

    for (size_t i = 0; i < labels.count; i++) {
        if (!is_sound(&labels.items[i]))
            abort();
    }
    if (labels.count)
        score(&labels, labels.format == VN_LABELS_KITTI ? VN_METRIC_KITTI : VN_METRIC_LIDAR);
    vn_labels_free(&labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    const vn_bytes bytes = {(char *)data, size}; /* the parsers do without the NUL */
    (void)vn_labelcloud_parse_classes("_classes.json", &bytes, &(vn_label_context){0}, &error);
    parse("frame.txt", &bytes, VN_ANGLES_UNKNOWN, (vn_row_convention)(size % 4));
    parse("frame.json", &bytes, (vn_angle_unit)(size % 3), VN_ROWS_KITTI);
    return 0;
}
