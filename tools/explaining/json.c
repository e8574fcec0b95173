/* An explanation as JSON: a line for each pass. */
#include "tools/json.h"
#include "tools/explaining/explanation.h"

static json_t *cost_json(const vn_layer_cost *cost)
{
    return json_pack("{sI sI sI sI sI sI}", "dense_bytes", (json_int_t)cost->dense_bytes, "dense_flops",
                     (json_int_t)cost->dense_flops, "pairs", (json_int_t)cost->pairs, "bytes", (json_int_t)cost->bytes,
                     "flops", (json_int_t)cost->flops, "background_flops", (json_int_t)cost->background_flops);
}

static json_t *layer_json(const vn_layer_count *layer)
{
    json_t *object = json_pack(
        "{ss ss so sI sI sb}", "name", layer->name.text, "kind", vn_layer_kind_names[layer->kind], "dense_shape",
        vn_json_counts(layer->shape.size, layer->shape.rank), "active_rows", (json_int_t)layer->active_rows,
        "background_rows", (json_int_t)layer->background_rows, "winograd", layer->by_winograd);
    if (json_object_update_new(object, cost_json(&layer->cost)) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *shape_json(const vn_dense_shape *shape)
{
    return json_pack("{so sI}", "dense_shape", vn_json_counts(shape->size, shape->rank), "dense_bytes",
                     (json_int_t)vn_dense_shape_bytes(shape));
}

static json_t *points_json(const vn_point_counts *points)
{
    return json_pack("{so so so}", "read", vn_json_count(points->read), "used", vn_json_count(points->used), "thinned",
                     vn_json_count(points->thinned));
}

static json_t *pass_json(const vn_explanation *explanation, const vn_explained_pass *pass)
{
    static const char *const parts[] = {[VN_WHOLE_SCAN] = "whole", [VN_FRONT_HALF] = "front", [VN_REAR_HALF] = "rear"};
    json_t *layers = json_array();
    for (size_t i = 0; i < pass->count.layer_count; i++)
        layers = vn_json_append(layers, layer_json(&pass->count.layers[i]));

    json_t *line =
        json_pack("{so so ss}", "scan", explanation->simulated ? json_null() : vn_json_text(explanation->scan),
                  "network", vn_json_text(explanation->model->config.name), "part", parts[pass->part]);
    line = vn_json_set(line, "points", points_json(&pass->points));
    line = vn_json_set(line, "layers", layers);
    line = vn_json_set(line, "total", cost_json(&pass->count.total));
    line = vn_json_set(line, "padded_input", shape_json(&pass->count.padded_input));
    line = vn_json_set(line, "weight_bytes", vn_json_count(vn_model_bytes(explanation->model)));
    line = vn_json_set(line, "batch", vn_json_count(explanation->batch));
    return vn_json_set(line, "arena_bytes",
                       json_pack("{so so so}", "detect", vn_json_count(pass->arena_bytes), "train",
                                 vn_json_count(explanation->keeping.arena_bytes), "train_checkpointed",
                                 vn_json_count(explanation->recomputing.arena_bytes)));
}

vn_status vn_explanation_print_json(const vn_explanation *explanation, vn_console *console, vn_error *error)
{
    for (size_t i = 0; i < explanation->pass_count; i++)
        VN_TRY(vn_print_json(console, pass_json(explanation, &explanation->passes[i]), error));
    return VN_OK;
}
