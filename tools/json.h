/* Results as JSON. */
#ifndef VN_TOOLS_JSON_H
#define VN_TOOLS_JSON_H

#include "core/json.h"
#include "tools/console.h"

/* Prints `object` on standard output as one flushed line, and releases it. */
vn_status vn_print_json(vn_console *console, json_t *object, vn_error *error);

#endif
