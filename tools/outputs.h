/* Where commands write, and what they may replace there. */
#ifndef VN_TOOLS_OUTPUTS_H
#define VN_TOOLS_OUTPUTS_H

#include "core/file.h"

/* The scan's file in a folder of results or pictures, and whether two scans would have the same. */
vn_status vn_output_path(vn_path *path, const char *folder, const char *scan, const char *extension, vn_error *error);
vn_path vn_output_name(const char *scan, const char *extension);
bool vn_outputs_clash(const char *scan, const char *other);

/* A metadata key. Its value is the command that wrote the file and could write it again at no cost. */
#define VN_MADE_BY_KEY "voxelnet.made_by"

/* Refuses a file that holds anything that `command` did not make so. */
vn_status vn_check_replaceable(const char *path, const char *command, vn_error *error);

#endif
