/* A configuration as a short file, for people to read and edit. */
#ifndef VN_VOXELNET_TRAIN_CHECK_CONFIG_FILE_H
#define VN_VOXELNET_TRAIN_CHECK_CONFIG_FILE_H

#include "voxelnet/model/config.h"

/* Writes a preset's name, the sensor, range and classes, and any other key that differs from that preset's. */
vn_status vn_config_file_text(const vn_config *config, char *text, size_t size, vn_error *error);

#endif
