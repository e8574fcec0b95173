#include "tests/support/losses.h"

#include <math.h>
#include <string.h>

#include "core/box.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"

static size_t cells_of(const labelled_scan *scan)
{
    return scan->anchors->width * scan->anchors->height;
}

anchor_counts assign_anchors(const vn_anchors *anchors, const vn_object *objects, size_t count, float *targets)
{
    const vn_head head = head_with(anchors);
    uint8_t marks[MAX_MAP_VALUES] = {0};
    assert_in_range(head.width * head.height, 1, sizeof marks);
    memset(targets, 0, head.width * head.height * head.channels * sizeof *targets);
    vn_lesson lesson = {{objects, .object_count = count}, &head, .marks = marks, .targets = targets};
    vn_assign(&lesson);
    return (anchor_counts){lesson.positives, lesson.negatives};
}

vn_loss taught_loss(const vn_head *head, const vn_device *device, vn_scan_loss scan, vn_view map, vn_view gradient)
{
    vn_error error;
    vn_teacher teacher;
    assert_ok(vn_teacher_create(&teacher, head, device, 1, &error));
    teacher.lessons->scan = scan;
    vn_teach(&teacher, device, 1, map, gradient);
    const vn_loss loss = vn_teacher_loss(&teacher, device);
    vn_teacher_destroy(&teacher, device);
    return loss;
}

size_t assign_scan(labelled_scan *scan)
{
    size_t values = cells_of(scan) * vn_anchor_channels(scan->anchors->layout);
    assert_in_range(values, 1, MAX_MAP_VALUES);
    scan->counts = assign_anchors(scan->anchors, scan->objects, scan->object_count, scan->targets);
    return values;
}

vn_loss engine_loss(const labelled_scan *scan, const double *map, double *gradient, size_t threads)
{
    vn_error error;
    vn_device device = {.kernels = &vn_cpu_kernels, .threads = threads};
    assert_ok(vn_cpu_kernels.open(&device, &error));
    size_t channels = vn_anchor_channels(scan->anchors->layout);
    size_t count = cells_of(scan) * channels;
    vn_view both;
    assert_ok(vn_view_create(&device, 2 * count, VN_F32, &both, &error));

    float *values = device.kernels->map(both);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)map[i];
        values[count + i] = NAN;
    }
    device.kernels->unmap(both);

    const vn_head head = head_with(scan->anchors);
    vn_loss loss = taught_loss(
        &head, &device, (vn_scan_loss){scan->objects, scan->object_count, .weight = scan->weight},
        vn_view_within(both, 0, cells_of(scan), channels), vn_view_within(both, count, cells_of(scan), channels));

    values = device.kernels->map(both);
    for (size_t i = 0; i < count; i++)
        gradient[i] = values[count + i];
    device.kernels->unmap(both);
    vn_view_destroy(&device, &both);
    return loss;
}

void grade_scan(labelled_scan *scan, const double *map)
{
    vn_anchor_layout layout = scan->anchors->layout;
    for (size_t place = 0; place < cells_of(scan) * layout.anchors; place++) {
        size_t anchor = place % layout.anchors;
        size_t start = place / layout.anchors * vn_anchor_channels(layout);
        float residuals[VN_BOX_VALUES];
        for (size_t i = 0; i < VN_BOX_VALUES; i++)
            residuals[i] = (float)map[start + vn_anchor_box(layout, anchor) + i];

        vn_box prior = vn_anchor_at(scan->anchors, place / layout.anchors, anchor);
        vn_box found = vn_box_decode(residuals, 1, &prior);
        vn_box wanted = vn_box_decode(scan->targets + start + vn_anchor_box(layout, anchor), 0, &prior);
        for (size_t i = anchor * layout.classes; i < (anchor + 1) * layout.classes; i++)
            scan->targets[start + i] *= (float)fmin(fmax(vn_box_iou_3d(&found, &wanted), 0.1), 0.999);
    }
}

static double plain_score(const labelled_scan *scan, double logit, double target)
{
    bool present = target > 0;
    double positives = fmax((double)scan->counts.positives, 1);
    double yes = 1 / (1 + exp(-logit));
    double no = 1 / (1 + exp(logit));
    if (scan->anchors->config->loss.kind == VN_PAPER_LOSS)
        return present ? -1.5 * log(yes) / positives : -log(no) / (double)scan->counts.negatives;
    if (scan->anchors->config->loss.kind == VN_QUALITY_LOSS && present)
        return (target * log(target / yes) + (1 - target) * log((1 - target) / no)) / positives;
    return (present ? -0.25 * no * no * log(yes) : -0.75 * yes * yes * log(no)) / positives;
}

static double plain_box(const vn_loss_config *config, const double *box, const float *targets)
{
    const double betas[] = {[VN_SECOND_LOSS] = 1.0 / 9, [VN_PAPER_LOSS] = 1, [VN_QUALITY_LOSS] = 0.02};
    double beta = betas[config->kind];
    double sum = 0;
    for (size_t i = 0; i < 7; i++) {
        double miss = fabs(config->kind != VN_PAPER_LOSS && i == 6 ? sin(box[i] - targets[i]) : box[i] - targets[i]);
        sum += miss < beta ? 0.5 * miss * miss / beta : miss - 0.5 * beta;
    }
    return config->box_weight * sum;
}

vn_loss plain_cell_loss(const labelled_scan *scan, const double *map, size_t cell)
{
    const vn_loss_config *config = &scan->anchors->config->loss;
    vn_anchor_layout layout = scan->anchors->layout;
    size_t channels = layout.anchors * (layout.classes + 7 + 2);
    const double *values = map + cell * channels;
    const float *targets = scan->targets + cell * channels;
    vn_loss sum = {0};

    for (size_t anchor = 0; anchor < layout.anchors; anchor++) {
        size_t box = layout.anchors * layout.classes + 7 * anchor;
        size_t direction = layout.anchors * (layout.classes + 7) + 2 * anchor;
        int role = (int)targets[direction];
        for (size_t i = anchor * layout.classes; role != VN_ANCHOR_IGNORED && i < (anchor + 1) * layout.classes; i++)
            sum.score += scan->weight * plain_score(scan, values[i], targets[i]);
        if (role < VN_ANCHOR_POSITIVE)
            continue;

        double share = scan->weight / (double)scan->counts.positives;
        double right = values[direction + (size_t)(role - VN_ANCHOR_POSITIVE)];
        double entropy = log(exp(values[direction]) + exp(values[direction + 1])) - right;
        sum.box += share * plain_box(config, values + box, targets + box);
        sum.direction += share * config->direction_weight * entropy;
    }
    return sum;
}

vn_loss plain_loss(const labelled_scan *scan, const double *map)
{
    vn_loss sum = {0};
    for (size_t cell = 0; cell < cells_of(scan); cell++)
        sum = vn_loss_sum(sum, plain_cell_loss(scan, map, cell));
    return sum;
}
