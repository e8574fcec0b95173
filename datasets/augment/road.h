/* The plane that ground-truth sampling stands objects on. core/ground.h finds a better one, but a stored run must get
 * the frames that it would have got, so this one may not change. */
#ifndef VN_DATASETS_AUGMENT_ROAD_H
#define VN_DATASETS_AUGMENT_ROAD_H

#include "core/ground.h"

/* `cloud` is in the model's frame. */
vn_ground vn_road_of(const vn_cloud *cloud);

#endif
