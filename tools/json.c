#include "tools/json.h"

#include <float.h>
#include <stdlib.h>
#include <unistd.h>

/* Jansson escapes only ASCII's controls. In UTF-8, the others are C2 80 to C2 9F. */
void vn_print_json_text(const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (byte[0] == 0xC2 && byte[1] >= 0x80 && byte[1] <= 0x9F)
            printf("\\u%04X", (unsigned)*++byte);
        else
            putchar(*byte);
    }
    putchar('\n');
}

vn_status vn_print_json(vn_console *console, json_t *object, vn_error *error)
{
    char *line = vn_json_print(object, JSON_REAL_PRECISION(DBL_DIG), error);
    if (!line)
        return VN_NO_MEMORY;

    if (isatty(STDOUT_FILENO))
        vn_console_clear(console);
    vn_print_json_text(line);
    free(line);
    return vn_flush_output(error);
}
