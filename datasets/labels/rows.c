#include "datasets/labels/rows.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/frame.h"
#include "core/wording.h"

vn_status vn_row_numbers(vn_text *text, const vn_field *fields, size_t count, double *numbers, vn_error *error)
{
    for (size_t i = 0; i < count; i++) {
        VN_TRY(vn_text_number(text, fields[i], &numbers[i], error));
        if (!(fabs(numbers[i]) <= VN_MAX_MAGNITUDE))
            return VN_TEXT_FAIL(text, error, "\"%.*s\" is not a finite number below %g; correct or remove the row",
                                VN_FIELD_QUOTE(fields[i]), VN_MAX_MAGNITUDE);
    }
    return VN_OK;
}

char vn_row_letter(char c)
{
    if ((unsigned char)c <= ' ' || c == ',' || c == ';' || c == '"' || c == '#')
        return '_';
    return c;
}

vn_status vn_row_put(vn_writer *writer, const char *word, const double *numbers, size_t count, int digits,
                     vn_error *error)
{
    assert(strlen(word) < VN_NAME_SIZE && count <= VN_MAX_ROW_NUMBERS && digits <= 17);
    char line[VN_NAME_SIZE + 32 * VN_MAX_ROW_NUMBERS];
    size_t length = 0;
    for (; word[length]; length++)
        line[length] = vn_row_letter(word[length]);
    for (size_t i = 0; i < count; i++)
        length += vn_format(line + length, sizeof line - length, " %.*g", digits, numbers[i]);
    line[length++] = '\n';
    return vn_writer_put(writer, line, length, error);
}
