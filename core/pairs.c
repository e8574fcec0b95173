#include "core/pairs.h"

size_t vn_pairing_taps(const vn_pairing *pairing)
{
    const vn_axis_map *axes = pairing->axes;
    return axes ? axes[VN_Z].taps * axes[VN_Y].taps * axes[VN_X].taps : 1;
}

size_t vn_pairing_fan(const vn_pairing *pairing)
{
    const vn_axis_map *axes = pairing->axes;
    return axes ? axes[VN_Z].fan * axes[VN_Y].fan * axes[VN_X].fan : 1;
}
