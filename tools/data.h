/* From a command's operands and options to its frames. */
#ifndef VN_TOOLS_DATA_H
#define VN_TOOLS_DATA_H

#include "datasets/dataset.h"
#include "tools/console.h"
#include "tools/options.h"

/* Opens the operands as one data set. The console must outlast it. */
vn_status vn_data_open(const vn_options *options, vn_console *console, vn_dataset **dataset, vn_error *error);

/* As above, for other sources, such as those of --paste-from. */
vn_status vn_data_open_sources(const char *const *sources, size_t source_count, const vn_options *options,
                               vn_console *console, vn_dataset **dataset, vn_error *error);

/* The operands' frames, for a command that needs one split. --split, if given, names it. */
vn_status vn_data_select(const vn_options *options, vn_split_request request, vn_console *console, vn_split **split,
                         vn_error *error);

#endif
