/* Any bytes as a model file and as a checkpoint. Each must be read whole, or refused with the file's name. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "voxelnet/train/checkpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A few bytes of configuration can ask for a gigabyte of weights. */
enum {
    MAX_PARAMETERS = 1 << 16
};

static char path[] = "/tmp/voxelnet-fuzz-XXXXXX";

static void clean_up(void)
{
    unlink(path);
}

static void store(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    if (descriptor < 0) {
        descriptor = mkstemp(path);
        if (descriptor < 0 || atexit(clean_up) != 0)
            abort();
    }
    if (pwrite(descriptor, data, size, 0) != (ssize_t)size || ftruncate(descriptor, (off_t)size) != 0)
        abort();
}

static bool succeeded(vn_status status, const vn_error *error)
{
    assert(status == VN_OK || (status == VN_BAD_INPUT && strncmp(error->message, path, strlen(path)) == 0));
    return status == VN_OK;
}

static bool is_small(const vn_config *config)
{
    vn_error error;
    vn_network network;
    bool small = vn_network_build(&network, config, &error) == VN_OK && network.graph.parameter_count <= MAX_PARAMETERS;
    vn_network_free(&network);
    return small;
}

/* As fine-tuning does, with a class more. */
static void inherit(const vn_config *theirs)
{
    vn_config config = *theirs;
    if (config.class_count < VN_MAX_CLASSES)
        config.classes[config.class_count++] = (vn_class_config){"new", {1, 1, 1}, 0, 0.5, 0.35, .task = 0};

    vn_error error = {""};
    vn_model *model = NULL;
    if (vn_model_create(&config, &vn_cpu_kernels, &model, &error) == VN_OK)
        succeeded(vn_model_inherit(model, vn_on_disk(path), theirs, NULL, &error), &error);
    vn_model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    store(data, size);

    vn_error error = {""};
    vn_run_state state;
    if (succeeded(vn_checkpoint_read_state(path, &state, &error), &error))
        assert(state.batch > 0 && state.steps > 0);

    vn_config config;
    bool found = false;
    if (!succeeded(vn_model_read_config(vn_on_disk(path), &config, &found, &error), &error) || !found ||
        !is_small(&config))
        return 0;

    vn_model *model = NULL;
    bool loaded = succeeded(vn_model_load(path, NULL, &model, &error), &error);
    assert(loaded == (model != NULL));
    vn_model_free(model);
    inherit(&config);
    return 0;
}
