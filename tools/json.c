#include "tools/json.h"

#include <float.h>
#include <stdlib.h>
#include <unistd.h>

vn_status vn_print_json(vn_console *console, json_t *object, vn_error *error)
{
    char *line = vn_json_print(object, JSON_REAL_PRECISION(DBL_DIG), error);
    if (!line)
        return VN_NO_MEMORY;

    if (isatty(STDOUT_FILENO))
        vn_console_clear(console);
    puts(line);
    free(line);
    return vn_flush_output(error);
}
