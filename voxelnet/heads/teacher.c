#include "voxelnet/heads/teacher.h"

#include <string.h>

static size_t cells_of(const vn_head *head)
{
    return head->width * head->height;
}

size_t vn_teacher_bytes(const vn_head *head, size_t scans)
{
    return scans * (sizeof(vn_lesson) + cells_of(head));
}

vn_status vn_teacher_create(vn_teacher *teacher, const vn_head *head, const vn_device *device, size_t scans,
                            vn_error *error)
{
    *teacher = (vn_teacher){.head = *head};
    teacher->lessons = vn_pool_take(&teacher->pool, scans, sizeof(vn_lesson));
    teacher->marks = vn_pool_take(&teacher->pool, scans, cells_of(head));
    VN_TRY(vn_pool_status(&teacher->pool, error));
    vn_pool_touch(&teacher->pool);
    return vn_view_create(device, 1, VN_F64, &teacher->score, error);
}

void vn_teacher_destroy(vn_teacher *teacher, const vn_device *device)
{
    vn_view_destroy(device, &teacher->score);
    vn_pool_free(&teacher->pool);
}

static void assign(const void *job, vn_task task)
{
    const vn_teacher *teacher = job;
    vn_lesson *lesson = &teacher->lessons[task.index];
    memset(lesson->marks, 0, cells_of(lesson->head));
    vn_head_learning_of(lesson->head->kind)->assign(lesson);
}

static void learn(const void *job, vn_task task)
{
    const vn_teacher *teacher = job;
    vn_lesson *lesson = &teacher->lessons[task.index];
    vn_head_learning_of(lesson->head->kind)->learn(lesson);
    vn_ignore_unlearnt(lesson);
}

void vn_teach(vn_teacher *teacher, const vn_device *device, size_t scans, vn_view maps, vn_view gradient)
{
    const vn_kernels *kernels = device->kernels;
    const size_t cells = cells_of(&teacher->head);
    kernels->clear(device, gradient);
    kernels->clear(device, teacher->score);
    teacher->taught = scans;
    for (size_t i = 0; i < scans; i++)
        teacher->lessons[i] = (vn_lesson){teacher->lessons[i].scan, &teacher->head, vn_cell_grid_of(&teacher->head),
                                          teacher->marks + i * cells,
                                          .targets = kernels->draft(vn_view_rows(gradient, i * cells, cells))};
    vn_parallel(device->threads, scans, assign, teacher);

    const float *values = kernels->read_rows(device, maps, teacher->marks);
    for (size_t i = 0; i < scans; i++)
        teacher->lessons[i].map = values + i * cells * maps.stride;
    vn_parallel(device->threads, scans, learn, teacher);
    kernels->write_rows(device, gradient, teacher->marks);

    for (size_t i = 0; i < scans; i++) {
        const vn_lesson *lesson = &teacher->lessons[i];
        const vn_classification_loss all = {.logits = vn_view_rows(maps, i * cells, cells),
                                            .targets = vn_view_rows(gradient, i * cells, cells),
                                            .total = teacher->score,
                                            .labelled = lesson->scan.labelled,
                                            .cells = lesson->grid};
        vn_head_learning_of(lesson->head->kind)->score(lesson, device, all);
    }
}

vn_loss vn_teacher_loss(const vn_teacher *teacher, const vn_device *device)
{
    vn_loss sum = {.score = *(const double *)device->kernels->read(teacher->score)};
    for (size_t i = 0; i < teacher->taught; i++)
        sum = vn_loss_sum(sum, teacher->lessons[i].sum);
    return sum;
}
