/* A U-Net of four levels. Each is a block on the way down and another on the way up. */
#include "unet.h"

enum {
    LEVELS = 4,
    FIRST_CHANNELS = 16
};

/* Convolution, instance norm and ReLU, twice. The first also reads `skip`, unless that is 0. */
static vn_feature convolve_twice(vn_net *net, const char *block, vn_feature x, vn_feature skip, size_t channels)
{
    for (int i = 0; i < 2; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s.conv.%d", block, i);
        x = vn_net_convolve(net, name, &(vn_net_convolution){x, i ? 0 : skip, channels, .kernel = 3});
        snprintf(name, sizeof name, "%s.norm.%d", block, i);
        x = vn_net_normalise(net, name, x, VN_INSTANCE_NORM);
    }
    return x;
}

void build_unet(vn_net *net, size_t classes)
{
    char block[16];
    vn_feature skips[LEVELS];
    vn_feature x = VN_NET_INPUT;
    for (int level = 0; level < LEVELS; level++) {
        snprintf(block, sizeof block, "down.%d", level);
        vn_net_block(net, block);
        if (level > 0)
            x = vn_net_max_pool(net, x);
        x = convolve_twice(net, block, x, 0, (size_t)FIRST_CHANNELS << level);
        skips[level] = x;
    }

    for (int level = LEVELS - 2; level >= 0; level--) {
        char name[32];
        size_t channels = (size_t)FIRST_CHANNELS << level;
        snprintf(block, sizeof block, "up.%d", level);
        snprintf(name, sizeof name, "%s.upsample", block);
        vn_net_block(net, block);
        x = vn_net_upsample(net, name, x, skips[level], channels);
        x = convolve_twice(net, block, x, skips[level], channels);
    }
    vn_net_convolve(net, "head", &(vn_net_convolution){x, .channels = classes, .kernel = 1, .bias = true});
}
