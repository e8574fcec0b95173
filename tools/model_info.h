/* What `info` says of a model file, a checkpoint or a run's folder. */
#ifndef VN_TOOLS_MODEL_INFO_H
#define VN_TOOLS_MODEL_INFO_H

#include "tools/console.h"
#include "tools/options.h"

/* Rather than a point cloud. It goes by the name, and by whether that is a folder's. */
bool vn_is_model(const char *path);

/* Fails, printing nothing, unless the tensors are whole and fit the configuration. */
vn_status vn_describe_model(const char *path, const vn_options *options, vn_console *console, vn_error *error);

#endif
