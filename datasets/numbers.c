/* The numbers in a text's fields. */
#define _GNU_SOURCE /* for strtod_l */
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "datasets/text.h"

#define TYPESET_MINUS "\xE2\x88\x92"

enum {
    MAX_NUMBER_LENGTH = 400, /* printf's %f of any double fits */
    EXACT_DIGITS = 15,       /* of an integer in a double */
};

/* Clouds are mostly such as -12.345: one exact division, with strtod's result at a fraction of its cost. */
static bool is_short_decimal(vn_field field, double *value)
{
    const bool negative = field.start[0] == '-';
    double digits = 0;
    double divisor = 0; /* until the point */
    for (size_t i = negative; i < field.length; i++) {
        if (field.start[i] == '.' && divisor == 0) {
            divisor = 1;
        } else if (vn_is_digit(field.start[i])) {
            digits = digits * 10 + (field.start[i] - '0');
            divisor *= 10;
        } else {
            return false;
        }
    }
    *value = (negative ? -digits : digits) / (divisor > 0 ? divisor : 1);
    return vn_is_digit(field.start[field.length - 1]);
}

bool vn_field_number(vn_field field, double *value)
{
    if (!field.length || field.length > MAX_NUMBER_LENGTH)
        return false;
    if (field.length <= EXACT_DIGITS && is_short_decimal(field, value))
        return true;

    char plain[MAX_NUMBER_LENGTH + 1];
    size_t length = 0;
    for (size_t i = 0; i < field.length; i++) {
        char c = field.start[i];
        if (c == TYPESET_MINUS[0] && field.length - i >= 3 && !memcmp(field.start + i, TYPESET_MINUS, 3)) {
            c = '-';
            i += 2;
        }
        if (c == 'x' || c == 'X') /* strtod would read hexadecimal */
            return false;
        plain[length++] = c == ',' ? '.' : c;
    }
    plain[length] = 0;

    /* The C locale is built in: asking for it allocates nothing. */
    char *end;
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    *value = strtod_l(plain, &end, c_locale);
    freelocale(c_locale);
    return end == plain + length;
}

bool vn_field_may_be_thousands(vn_field field)
{
    bool may_be = field.length > 4 && field.length < 8 && field.start[0] != '0';
    for (size_t i = 0; i < field.length && may_be; i++)
        may_be = i + 4 == field.length ? field.start[i] == ',' || field.start[i] == ' ' : vn_is_digit(field.start[i]);
    return may_be;
}

static bool is_ambiguous(vn_field number)
{
    return number.length > 4 && number.start[number.length - 4] == ',' &&
           vn_field_may_be_thousands(vn_field_trim(number, "+-" TYPESET_MINUS));
}

static bool shows_decimal_commas(const vn_text *text)
{
    for (vn_text all = {.next = text->start, .end = text->end}; vn_text_next_line(&all);) {
        for (vn_field field; vn_text_next_field(&all, &field);) {
            if (vn_field_holds(field, ",") && !is_ambiguous(field) && vn_field_is_number(field))
                return true;
        }
    }
    return false;
}

vn_status vn_text_number(vn_text *text, vn_field field, double *value, vn_error *error)
{
    if (!field.length)
        return VN_TEXT_FAIL(text, error, "a field is empty where a number is needed");
    if (!vn_field_number(field, value))
        return VN_TEXT_FAIL(text, error, "\"%.*s\" is not a number; write one like -1234.5, with no unit or grouping",
                            VN_FIELD_QUOTE(field));
    if (text->has_decimal_commas || text->separator == ';' || !is_ambiguous(field))
        return VN_OK;

    text->has_decimal_commas = shows_decimal_commas(text);
    if (!text->has_decimal_commas)
        return VN_TEXT_FAIL(text, error,
                            "the comma in \"%.*s\" may mark decimals or thousands; save the file with decimal points "
                            "and no thousands separators",
                            VN_FIELD_QUOTE(field));
    return VN_OK;
}

vn_status vn_text_count(vn_text *text, vn_field field, size_t *count, vn_error *error)
{
    double value;
    VN_TRY(vn_text_number(text, field, &value, error));
    if (!(value >= 0 && value < (double)SIZE_MAX && value == floor(value)))
        return VN_TEXT_FAIL(text, error, "\"%.*s\" is not a count: a whole number, 0 or more", VN_FIELD_QUOTE(field));

    *count = (size_t)value;
    return VN_OK;
}
