#include "tests/support/scenes.h"

#include <string.h>

#include "tests/support/testing.h"

vn_config config_from(const char *json)
{
    char text[2048];
    size_t size = strlen(json);
    assert_in_range(size, 0, sizeof text);
    for (size_t i = 0; i < size; i++)
        text[i] = json[i] == '\'' ? '"' : json[i];

    vn_error error;
    vn_config config;
    assert_ok(vn_config_preset(VN_BASE_PRESET, &config, &error));
    assert_ok(vn_config_parse(text, size, &config, &error));
    return config;
}

vn_anchors scene_anchors(vn_config *config)
{
    /* The range is 45 by 30 voxels, which the strides pad to 48 by 32. */
    *config = config_from("{'range': [2, -4, -3, 11, 3.5, 1], 'voxels': {'size': [0.2, 0.25, 0.4]}, 'classes': ["
                          " {'name': 'Car', 'size': [3.9, 1.6, 1.56], 'z': -1,"
                          "  'positive_iou': 0.6, 'negative_iou': 0.45},"
                          " {'name': 'Pedestrian', 'size': [0.8, 0.6, 1.73], 'z': -0.6}]}");
    vn_error error;
    vn_network network;
    assert_ok(vn_network_build(&network, config, &error));
    vn_anchors anchors = anchors_of(config, &network);
    vn_network_free(&network);

    assert_int_equal(anchors.width, SCENE_WIDTH);
    assert_int_equal(anchors.height, SCENE_HEIGHT);
    assert_int_equal(vn_anchor_channels(anchors.layout), SCENE_CHANNELS);
    return anchors;
}

vn_object random_object(const vn_config *config, vn_random *random)
{
    vn_object object = {.class_index = vn_random_below(random, config->class_count)};
    const double *size = config->classes[object.class_index].size;
    const double *range = config->range;

    object.box.x = (float)vn_random_uniform(random, range[0] - 0.3, range[3] + 0.3);
    object.box.y = (float)vn_random_uniform(random, range[1] - 0.3, range[4] + 0.3);
    object.box.z = (float)vn_random_uniform(random, range[2] - 1, range[5] + 1);
    object.box.length = (float)(size[0] * vn_random_uniform(random, 0.6, 1.4));
    object.box.width = (float)(size[1] * vn_random_uniform(random, 0.6, 1.4));
    object.box.height = (float)(size[2] * vn_random_uniform(random, 0.6, 1.4));
    object.box.yaw = (float)vn_random_uniform(random, -7, 7);
    return object;
}

vn_head head_with(const vn_anchors *anchors)
{
    return (vn_head){vn_head_kind_of(anchors->config), anchors->config, anchors->width, anchors->height,
                     vn_anchor_channels(anchors->layout)};
}

vn_anchors anchors_of(const vn_config *config, const vn_network *network)
{
    const vn_head head = vn_network_head(network, config);
    return vn_anchors_on(&head);
}
