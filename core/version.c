#include "voxelnet/version.h"

const char *vn_version(void)
{
    return VN_VERSION;
}
