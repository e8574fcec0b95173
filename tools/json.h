/* Results as JSON. */
#ifndef VN_TOOLS_JSON_H
#define VN_TOOLS_JSON_H

#include "core/json.h"
#include "tools/console.h"

/* Prints a line of JSON on standard output, with every control character escaped. */
void vn_print_json_text(const char *text);

/* Prints `object` on standard output as one flushed line, and releases it. */
vn_status vn_print_json(vn_console *console, json_t *object, vn_error *error);

#endif
