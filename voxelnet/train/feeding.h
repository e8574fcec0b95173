/* A configuration's classes, as data sets and the head take them. */
#ifndef VN_VOXELNET_TRAIN_FEEDING_H
#define VN_VOXELNET_TRAIN_FEEDING_H

#include "datasets/loader.h"
#include "voxelnet/heads/anchor/anchors.h"
#include "voxelnet/train/choice.h"

#endif
