/* Starting from another model's weights, when its classes or its shape are not quite ours. */
#include <string.h>

#include "voxelnet/model/model.h"

typedef struct {
    vn_model *model;
    const vn_config *theirs;
    vn_safetensors file;
    float *ours, *stored; /* one tensor each */
    size_t untrained;
    const char *first_untrained;
} heir;

/* Which of the head's outputs a tensor belongs to, or their number. */
static size_t output_of(const vn_head_outputs *outputs, const char *tensor)
{
    size_t output = 0;
    for (; output < outputs->count; output++) {
        const char *name = outputs->items[output].name;
        if (strncmp(tensor, name, strlen(name)) == 0 && strrchr(tensor, '.') == tensor + strlen(name))
            break;
    }
    return output;
}

static vn_status inherit_tensor(heir *h, size_t index, vn_error *error)
{
    const vn_config *config = &h->model->config;
    const vn_head_kind *kind = vn_head_kind_of(config);
    const vn_head_outputs outputs = kind->outputs(config);
    vn_weight_set weights = vn_model_weights(h->model);
    const vn_named_tensor *tensor = &weights.catalogue->tensors[index];
    const size_t output = output_of(&outputs, tensor->info.name);
    const bool of_head = output < outputs.count;

    vn_tensor_info info = tensor->info;
    const vn_head_outputs theirs = vn_head_outputs_of(h->theirs);
    if (output_of(&theirs, info.name) < theirs.count)
        info.shape[0] = theirs.items[output_of(&theirs, info.name)].channels;
    if ((of_head && kind != vn_head_kind_of(h->theirs)) || !vn_safetensors_has(&h->file, &info)) {
        h->first_untrained = h->untrained++ ? h->first_untrained : tensor->info.name;
        return VN_OK;
    }
    VN_TRY(vn_safetensors_read(&h->file, &info, h->stored, error));
    if (!of_head) {
        vn_weight_set_put(&weights, index, h->stored);
        return VN_OK;
    }

    vn_weight_set_get(&weights, index, h->ours);
    const size_t each = tensor->inputs * tensor->taps;
    for (size_t channel = 0; channel < tensor->outputs; channel++) {
        size_t source = kind->same_channel(config, h->theirs, output, channel);
        if (source != SIZE_MAX)
            memcpy(h->ours + channel * each, h->stored + source * each, each * sizeof(float));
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
        if (vn_config_find_class(h->theirs, h->model->config.classes[class_index].name) == h->theirs->class_count)
            vn_notice(reporter, "%s: has no class %s, whose outputs start untrained", path,
                      h->model->config.classes[class_index].name);
    return VN_OK;
}

/* A tensor may start untrained because the configurations differ, but never because the file is damaged. Gives
 * the number of elements in its largest. */
static vn_status check_whole(vn_origin origin, const vn_config *theirs, size_t *largest, vn_error *error)
{
    vn_model *model = NULL;
    VN_TRY(vn_model_create(theirs, &vn_cpu_kernels, &model, error));
    *largest = model->network.catalogue.largest;
    vn_status status = vn_model_read(model, origin, error);
    vn_model_free(model);
    return status;
}

vn_status vn_model_inherit(vn_model *model, vn_origin origin, const vn_config *theirs, const vn_reporter *reporter,
                           vn_error *error)
{
    size_t their_largest = 0;
    VN_TRY(check_whole(origin, theirs, &their_largest, error));
    model->config.in_halves = false; /* it is about to learn all of its range */

    vn_pool pool = {0};
    heir h = {
        .model = model,
        .theirs = theirs,
        .ours = vn_pool_take(&pool, model->network.catalogue.largest, sizeof(float)),
        .stored = vn_pool_take(&pool, their_largest, sizeof(float)),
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
