/* Starting from another model's weights, when its classes or its shape are not quite ours. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "voxelnet/model/model.h"

typedef struct {
    vn_model *model;
    const vn_config *theirs;
    vn_safetensors file;
    float *ours, *stored; /* one tensor each */
    size_t untrained;
    const char *first_untrained;
} heir;

/* The index of one of our classes among theirs, or their number. */
static size_t their_class(const heir *h, size_t class_index)
{
    size_t found = 0;
    while (found < h->theirs->class_count &&
           strcasecmp(h->theirs->classes[found].name, h->model->config.classes[class_index].name) != 0)
        found++;
    return found;
}

/* Their output channel that means what ours does, within one head, or SIZE_MAX. */
static size_t their_channel(const heir *h, size_t head, size_t channel)
{
    const vn_config *ours = &h->model->config;
    const size_t widths[VN_HEADS] = {ours->class_count, VN_BOX_VALUES, VN_DIRECTIONS};
    size_t anchor = channel / widths[head];
    size_t yaw = 0;
    while (yaw < h->theirs->yaw_count &&
           fabs(h->theirs->anchor_yaws[yaw] - ours->anchor_yaws[anchor % ours->yaw_count]) > 0.01)
        yaw++;
    size_t class_index = their_class(h, anchor / ours->yaw_count);
    if (class_index == h->theirs->class_count || yaw >= h->theirs->yaw_count)
        return SIZE_MAX;

    size_t their_anchor = class_index * h->theirs->yaw_count + yaw;
    if (head != VN_SCORE_HEAD)
        return their_anchor * widths[head] + channel % widths[head];

    size_t scored = their_class(h, channel % widths[head]);
    return scored < h->theirs->class_count ? their_anchor * h->theirs->class_count + scored : SIZE_MAX;
}

/* Which head a tensor belongs to, or VN_HEADS. */
static size_t head_of(const vn_named_tensor *tensor)
{
    size_t head = 0;
    for (; head < VN_HEADS; head++) {
        const char *name = vn_head_part_of((vn_head){0}, head).name;
        if (strncmp(tensor->info.name, name, strlen(name)) == 0)
            break;
    }
    return head;
}

static vn_status inherit_tensor(heir *h, size_t index, vn_error *error)
{
    vn_weight_set weights = vn_model_weights(h->model);
    const vn_named_tensor *tensor = &weights.catalogue->tensors[index];
    size_t head = head_of(tensor);
    vn_tensor_info info = tensor->info;
    if (head < VN_HEADS)
        info.shape[0] = vn_head_part_of(vn_config_head(h->theirs), head).channels;

    if (!vn_safetensors_has(&h->file, &info)) {
        h->first_untrained = h->untrained++ ? h->first_untrained : tensor->info.name;
        return VN_OK;
    }
    VN_TRY(vn_safetensors_read(&h->file, &info, h->stored, error));
    if (head == VN_HEADS) {
        vn_weight_set_put(&weights, index, h->stored);
        return VN_OK;
    }

    vn_weight_set_get(&weights, index, h->ours);
    for (size_t channel = 0; channel < tensor->outputs; channel++) {
        size_t source = their_channel(h, head, channel);
        if (source != SIZE_MAX)
            memcpy(h->ours + channel * tensor->inputs, h->stored + source * tensor->inputs,
                   tensor->inputs * sizeof(float));
    }
    vn_weight_set_put(&weights, index, h->ours);
    return VN_OK;
}

static vn_status inherit_all(heir *h, const vn_reporter *reporter, vn_error *error)
{
    const char *path = h->file.file.path;
    size_t tensors = h->model->network.catalogue.tensor_count;
    for (size_t i = 0; i < tensors; i++)
        VN_TRY(inherit_tensor(h, i, error));

    if (h->untrained == tensors)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: none of its tensors fits the network \"%s\"", path,
                       h->model->config.name);
    if (h->untrained)
        vn_notice(reporter,
                  "%s: %zu of the %zu tensors are not there in the shape that is needed, and start untrained; "
                  "the first is %s",
                  path, h->untrained, tensors, h->first_untrained);
    for (size_t class_index = 0; class_index < h->model->config.class_count; class_index++)
        if (their_class(h, class_index) == h->theirs->class_count)
            vn_notice(reporter, "%s: has no class %s, whose outputs start untrained", path,
                      h->model->config.classes[class_index].name);
    return VN_OK;
}

/* A tensor may start untrained because the configurations differ, but never because the file is damaged. */
static vn_status check_whole(vn_origin origin, const vn_config *theirs, vn_error *error)
{
    vn_model *model = NULL;
    VN_TRY(vn_model_create(theirs, &vn_cpu_kernels, &model, error));
    vn_status status = vn_model_read(model, origin, error);
    vn_model_free(model);
    return status;
}

vn_status vn_model_inherit(vn_model *model, vn_origin origin, const vn_config *theirs, const vn_reporter *reporter,
                           vn_error *error)
{
    VN_TRY(check_whole(origin, theirs, error));
    model->config.in_halves = false; /* it is about to learn all of its range */

    const vn_catalogue *catalogue = &model->network.catalogue;
    size_t head_inputs = catalogue->tensors[vn_catalogue_find(catalogue, "box.weight")].inputs;
    size_t head_elements = vn_head_channels(vn_config_head(theirs)) * head_inputs;

    vn_pool pool = {0};
    heir h = {
        .model = model,
        .theirs = theirs,
        .ours = vn_pool_take(&pool, catalogue->largest, sizeof(float)),
        .stored = vn_pool_take(&pool, vn_max(catalogue->largest, head_elements), sizeof(float)),
    };
    vn_status status = vn_safetensors_open_from(origin, &h.file, error);
    if (status == VN_OK)
        status = vn_pool_status(&pool, error);
    if (status == VN_OK)
        status = inherit_all(&h, reporter, error);

    vn_safetensors_close(&h.file);
    vn_pool_free(&pool);
    return status;
}
