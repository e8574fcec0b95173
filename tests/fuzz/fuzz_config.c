/* Any bytes as a configuration. One that is taken must print as text that gives it back, and its network must be built
 * or refused. Building takes no memory for weights, so it needs no bound here. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "voxelnet/model/network.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const vn_config *config)
{
    vn_error error;
    char *text = vn_config_print(config, false, &error);
    vn_config again = {.name = ""};
    if (!text || vn_config_parse(text, strlen(text), &again, &error) != VN_OK)
        abort();

    char *second = vn_config_print(&again, false, &error);
    assert(second && strcmp(text, second) == 0);
    free(second);
    free(text);
}

static void check_network(const vn_config *config)
{
    vn_error error = {""};
    vn_network network;
    vn_status status = vn_network_build(&network, config, &error);
    if (status == VN_OK) {
        size_t elements = 0;
        for (size_t i = 0; i < network.catalogue.tensor_count; i++)
            elements += vn_tensor_elements(&network.catalogue.tensors[i].info);
        assert(elements == network.graph.parameter_count + network.graph.statistic_count);
        assert(network.map_height > 0 && network.map_width > 0);
    } else {
        assert(status == VN_BAD_INPUT && error.message[0]);
    }
    vn_network_free(&network);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static vn_config base;
    vn_error error = {""};
    if (!base.class_count && vn_config_preset(VN_BASE_PRESET, &base, &error) != VN_OK)
        abort();

    vn_config config = base;
    vn_status status = vn_config_parse((const char *)data, size, &config, &error);
    if (status == VN_OK) {
        check_round_trip(&config);
        check_network(&config);
    } else {
        assert(status == VN_BAD_INPUT && error.message[0]);
    }
    return 0;
}
