/* What `detect` prints of a scan. `tracks` has one for each box, or is NULL. */
#ifndef VN_TOOLS_DETECTING_PRINTING_H
#define VN_TOOLS_DETECTING_PRINTING_H

#include "tools/json.h"
#include "voxelnet/tracker.h"
#include "voxelnet/train/detection.h"

/* NULL if memory ran out. */
json_t *vn_result_json(const vn_detection_result *result, const vn_track *tracks, const vn_class_list *classes);

void vn_result_print(const vn_detection_result *result, const vn_track *tracks, const vn_class_list *classes);

#endif
