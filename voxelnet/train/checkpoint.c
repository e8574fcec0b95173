#include "voxelnet/train/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "core/schema.h"

#define COUNT(member, least, most) VN_KEY(vn_run_state, member, VN_KEY_COUNT), .low = (least), .high = (most)

static const vn_key state_fields[] = {
    {COUNT(revision, 0, VN_RUN_REVISION)},
    {VN_KEY(vn_run_state, seed, VN_KEY_BITS)},
    {COUNT(batch, 1, VN_MAX_BATCH)},
    {COUNT(steps, 1, 0x1p53)},
    {VN_KEY(vn_run_state, augment, VN_KEY_FLAG)},
    {VN_KEY(vn_run_state, sync_norms, VN_KEY_FLAG)},
    {VN_KEY(vn_run_state, fine_tunes, VN_KEY_FLAG)},
    {VN_KEY(vn_run_state, precision, VN_KEY_CHOICE), .choices = (const char *const[]){"f32", "bf16", NULL}},
    {VN_KEY(vn_run_state, checkpointing, VN_KEY_CHOICE),
     .choices = (const char *const[]){"auto", "none", "block", NULL}},
    {COUNT(budget, 0, 0x1p53)},
    {VN_KEY(vn_run_state, budget_stated, VN_KEY_FLAG)},
    {COUNT(validate_every, 0, 0x1p53)},
    {VN_KEY(vn_run_state, data, VN_KEY_BITS)},
    {VN_KEY(vn_run_state, val_data, VN_KEY_BITS)},
    {COUNT(step, 0, 0x1p53)},
    {COUNT(updates, 0, 0x1p53)},
    {COUNT(diverged_steps, 0, 0x1p53)},
    {COUNT(validated_step, 0, 0x1p53)},
    {COUNT(best_step, 0, 0x1p53)},
    {VN_KEY(vn_run_state, start_scored, VN_KEY_FLAG)},
    {VN_KEY(vn_run_state, best_score, VN_KEY_NUMBER), .low = -1e300, .high = 1e300},
    {COUNT(log_bytes, 0, 0x1p53)},
    {0},
};

static vn_model_extras optimiser_sets(const vn_trainer *trainer)
{
    return (vn_model_extras){
        .sets = {vn_model_companion(trainer->model, VN_OPTIMISER_PREFIX "velocity.", trainer->optimiser.velocity),
                 vn_model_companion(trainer->model, VN_OPTIMISER_PREFIX "squares.", trainer->optimiser.squares)},
    };
}

vn_status vn_checkpoint_save(const char *path, const vn_trainer *trainer, const vn_run_state *state, vn_error *error)
{
    char *text = vn_json_print(vn_schema_write(state_fields, state), JSON_COMPACT, error);
    if (!text)
        return VN_NO_MEMORY;

    vn_model_extras extras = optimiser_sets(trainer);
    extras.key = VN_RUN_STATE_KEY;
    extras.text = text;
    extras.checksum = true;
    vn_status status = vn_model_save(trainer->model, path, &extras, error);
    free(text);
    return status;
}

static vn_status parse_state(const vn_safetensors *file, vn_run_state *state, vn_error *error)
{
    const char *text = vn_safetensors_metadata(file, VN_RUN_STATE_KEY);
    if (!text)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is no checkpoint: it has no run's state", file->file.path);

    *state = (vn_run_state){0};
    json_t *json = NULL;
    vn_status status = vn_json_parse(text, strlen(text), &json, error);
    if (status == VN_OK)
        status = vn_schema_read(state_fields, json, state, error);
    if (status == VN_OK && (!state->batch || !state->steps))
        status = VN_FAIL(error, VN_BAD_INPUT, "batch or steps is missing");
    if (status != VN_OK)
        vn_error_prefix(error, "%s: in the run's state", file->file.path);
    json_decref(json);
    return status;
}

vn_status vn_checkpoint_read_state(const char *path, vn_run_state *state, vn_error *error)
{
    vn_safetensors file;
    vn_status status = vn_safetensors_open(path, &file, error);
    if (status == VN_OK)
        status = vn_safetensors_verify(&file, error);
    if (status == VN_OK)
        status = parse_state(&file, state, error);
    vn_safetensors_close(&file);
    return status;
}

vn_status vn_checkpoint_restore(const char *path, vn_trainer *trainer, vn_error *error)
{
    VN_TRY(vn_model_read(trainer->model, vn_on_disk(path), error));

    vn_model_extras extras = optimiser_sets(trainer);
    vn_safetensors file;
    vn_status status = vn_safetensors_open(path, &file, error);
    for (size_t i = 0; status == VN_OK && i < VN_COUNT(extras.sets); i++)
        status = vn_weight_set_read(&extras.sets[i], &file, error);
    vn_safetensors_close(&file);
    return status;
}
