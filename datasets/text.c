#include "datasets/text.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum {
    MAX_NUMBER_LENGTH = 400, /* printf's %f of any double fits */
    MAX_EXPONENT = 100000,   /* far past any double */
};

/* The integers and powers of ten that a long double holds exactly. */
#define EXACT_INTEGERS (LDBL_MANT_DIG >= 64 ? UINT64_MAX - 1 : (uint64_t)1 << 53)
#define EXACT_POWERS (LDBL_MANT_DIG >= 64 ? 27 : 22)

/* Not ctype.h's, which follow the locale. */
static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static vn_field span(const char *start, const char *end)
{
    return (vn_field){start, (size_t)(end - start)};
}

static vn_field trimmed(const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return span(start, end);
}

static bool holds(vn_field field, char c)
{
    return memchr(field.start, c, field.length) != NULL;
}

bool vn_field_is(vn_field field, const char *word)
{
    for (size_t i = 0; i < field.length; i++) {
        if (!word[i] || lower_case(field.start[i]) != lower_case(word[i]))
            return false;
    }
    return !word[field.length];
}

vn_field vn_field_plain(vn_field name, const char *also, char *buffer, size_t capacity)
{
    size_t length = 0;
    for (size_t i = 0; i < name.length && length < capacity; i++) {
        if (!strchr(" _-.:/#%'", name.start[i]) && !strchr(also, name.start[i]))
            buffer[length++] = name.start[i];
    }
    return (vn_field){buffer, length};
}

vn_status vn_text_open(const char *name, const vn_bytes *bytes, vn_text *text, vn_error *error)
{
    const char *start = bytes->size ? bytes->data : "";
    const char *end = start + bytes->size;
    if (bytes->size >= 2 && (!memcmp(start, "\xFF\xFE", 2) || !memcmp(start, "\xFE\xFF", 2) || !start[0] || !start[1]))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is UTF-16, or not text at all; save it as UTF-8", name);
    if (bytes->size >= 3 && !memcmp(start, "\xEF\xBB\xBF", 3))
        start += 3;

    *text = (vn_text){.name = name, .start = start, .end = end, .next = start, .line = {start, 0}, .separator = ' '};
    return VN_OK;
}

/* A semicolon separates wherever it stands. So do commas, unless the line is several words, each with at most one
 * comma, between digits: "1,5 2,25 3". What is in quotes has no say. */
static char separator_of(vn_field line)
{
    bool may_have_semicolon = holds(line, ';');
    if (!may_have_semicolon && !holds(line, ','))
        return ' ';

    bool quoted = false;
    bool several_words = false;
    bool word_has_comma = false;
    bool commas_separate = false;
    for (size_t i = 0; i < line.length && (may_have_semicolon || !commas_separate); i++) {
        char c = line.start[i];
        quoted ^= c == '"';
        if (quoted)
            continue;
        if (c == ';' && !(commas_separate && i + 1 < line.length && is_blank(line.start[i + 1])))
            return ';';
        if (c == ',') {
            bool in_number = i > 0 && i + 1 < line.length && is_digit(line.start[i - 1]) && is_digit(line.start[i + 1]);
            commas_separate |= word_has_comma || !in_number;
            word_has_comma = true;
        } else if (is_blank(c)) {
            several_words = true;
            word_has_comma = false;
        }
    }
    return commas_separate || (word_has_comma && !several_words) ? ',' : ' ';
}

/* The first LF or CR. It looks a stretch at a time, as a text may well have none of one of them. */
static const char *end_of_line(const char *start, const char *end)
{
    const size_t stretch = 256;
    for (size_t length; start < end; start += length) {
        length = vn_min((size_t)(end - start), stretch);
        const char *feed = memchr(start, '\n', length);
        const char *carriage = memchr(start, '\r', feed ? (size_t)(feed - start) : length);
        if (carriage || feed)
            return carriage ? carriage : feed;
    }
    return end;
}

/* Where the line ends without its last, empty fields. */
static const char *end_of_content(vn_field line)
{
    const char *end = line.start + line.length;
    for (;;) {
        while (end > line.start && (is_blank(end[-1]) || end[-1] == ',' || end[-1] == ';'))
            end--;

        size_t left = (size_t)(end - line.start);
        bool empty_quotes = left >= 2 && !memcmp(end - 2, "\"\"", 2) && (left == 2 || strchr(",; \t", end[-3]));
        if (!empty_quotes)
            return end;
        end -= 2;
    }
}

bool vn_text_is_comment(const vn_text *text)
{
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
    vn_field line = text->line;
    if (!line.length || line.start[0] != '#')
        return false;

    for (size_t i = 0; i < VN_COUNT(errors); i++) {
        if (vn_field_is((vn_field){line.start, vn_min(line.length, strlen(errors[i]))}, errors[i]))
            return false;
    }
    return true;
}

bool vn_text_next_line(vn_text *text)
{
    while (text->next < text->end) {
        const char *end = end_of_line(text->next, text->end);
        vn_field line = trimmed(text->next, end);
        bool crlf = text->end - end >= 2 && end[0] == '\r' && end[1] == '\n';
        text->next = end + (end < text->end) + crlf;
        text->line_number++;
        text->line = span(line.start, end_of_content(line));
        if (text->line.length && (text->keep_comments || !vn_text_is_comment(text))) {
            text->separator = separator_of(line);
            return true;
        }
    }
    text->line.length = 0;
    return false;
}

bool vn_text_ends_in_line(const vn_text *text)
{
    return text->next == text->end && text->end > text->start && text->end[-1] != '\n' && text->end[-1] != '\r';
}

void vn_text_prefer_tabs(vn_text *text)
{
    if (text->separator != ' ' || !holds(text->line, '\t'))
        return;

    text->separator = '\t';
    while (text->line.start > text->start && is_blank(text->line.start[-1]))
        text->line = (vn_field){text->line.start - 1, text->line.length + 1};
}

bool vn_text_next_field(vn_text *text, vn_field *field)
{
    if (!text->line.length)
        return false;

    const char separator = text->separator;
    const char *start = text->line.start;
    const char *end = start + text->line.length;
    while (start < end && is_blank(*start) && (separator == ' ' || *start != separator))
        start++;

    /* A doubled quote stands for itself: it ends the quotation and starts it again. */
    const char *stop = start;
    for (const char *quote; stop < end && *stop == '"'; stop = quote + 1) {
        quote = memchr(stop + 1, '"', (size_t)(end - stop - 1));
        if (!quote)
            break;
    }
    while (stop < end && *stop != separator && !(separator == ' ' && is_blank(*stop)))
        stop++;

    *field = trimmed(start, stop);
    if (field->length >= 2 && field->start[0] == '"' && field->start[field->length - 1] == '"')
        *field = trimmed(field->start + 1, field->start + field->length - 1);
    text->line = span(stop + (stop < end), end);
    return true;
}

size_t vn_text_fields(vn_text *text, vn_field *fields, size_t capacity)
{
    size_t count = 0;
    for (vn_field field; vn_text_next_field(text, &field); count++) {
        if (count < capacity)
            fields[count] = field;
    }
    return count;
}

/* A number as it is spelled: whole, mark, fraction, times ten to the exponent. */
typedef struct {
    bool negative;
    vn_field whole, fraction;
    char mark; /* '.', ',' or none */
    int exponent;
    double special; /* infinity or NaN if it is spelled in letters, else 0 */
} numeral;

static bool take(vn_field *rest, char c)
{
    if (!rest->length || *rest->start != c)
        return false;
    rest->start++;
    rest->length--;
    return true;
}

/* True for a minus. */
static bool take_sign(vn_field *rest)
{
    static const char typeset_minus[] = "\xE2\x88\x92";
    const size_t length = sizeof typeset_minus - 1;
    if (rest->length < length || memcmp(rest->start, typeset_minus, length) != 0)
        return !take(rest, '+') && take(rest, '-');

    *rest = (vn_field){rest->start + length, rest->length - length};
    return true;
}

static vn_field take_digits(vn_field *rest)
{
    vn_field digits = {rest->start, 0};
    while (digits.length < rest->length && is_digit(rest->start[digits.length]))
        digits.length++;
    *rest = span(rest->start + digits.length, rest->start + rest->length);
    return digits;
}

/* `value` with more digits after it, or UINT64_MAX if they might not fit. */
static uint64_t with_digits(uint64_t value, vn_field digits)
{
    for (size_t i = 0; i < digits.length; i++) {
        if (value >= UINT64_MAX / 10)
            return UINT64_MAX;
        value = value * 10 + (uint64_t)(digits.start[i] - '0');
    }
    return value;
}

static double special_value(vn_field word)
{
    if (vn_field_is(word, "nan") || vn_field_is(word, "nan(ind)")) /* the second is Visual C's */
        return NAN;
    return vn_field_is(word, "inf") || vn_field_is(word, "infinity") ? INFINITY : 0;
}

static bool spell(vn_field rest, numeral *number)
{
    if (rest.length > MAX_NUMBER_LENGTH)
        return false;

    *number = (numeral){.negative = take_sign(&rest)};
    number->whole = take_digits(&rest);
    if (take(&rest, '.') || take(&rest, ','))
        number->mark = rest.start[-1];
    number->fraction = take_digits(&rest);
    if (!number->whole.length && !number->fraction.length) {
        number->special = special_value(rest);
        return !number->mark && !isfinite(number->special);
    }

    if (take(&rest, 'e') || take(&rest, 'E')) {
        int sign = take_sign(&rest) ? -1 : 1;
        vn_field digits = take_digits(&rest);
        uint64_t size = with_digits(0, digits);
        number->exponent = sign * (size < MAX_EXPONENT ? (int)size : MAX_EXPONENT);
        return digits.length && !rest.length;
    }
    return !rest.length;
}

/* The nearest double to digits * 10^exponent, several times faster than strtod, or false. The operands are exact, so
 * only a result that lands halfway between two doubles could then be rounded the wrong way. */
static bool scale_exactly(uint64_t digits, int exponent, double *value)
{
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                         1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                         1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (digits > EXACT_INTEGERS || exponent < -EXACT_POWERS || exponent > EXACT_POWERS)
        return false;

    long double result = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    *value = (double)result;
    long double other_side = result + (result - *value);
    return result == *value || other_side != (double)other_side;
}

static double magnitude_of(const numeral *number)
{
    if (!isfinite(number->special))
        return number->special;

    double value;
    int exponent = number->exponent - (int)number->fraction.length;
    if (scale_exactly(with_digits(with_digits(0, number->whole), number->fraction), exponent, &value))
        return value;

    /* Without a decimal mark, the locale has no say in what strtod reads. */
    char plain[MAX_NUMBER_LENGTH + 16];
    snprintf(plain, sizeof plain, "%.*s%.*se%d", (int)number->whole.length, number->whole.start,
             (int)number->fraction.length, number->fraction.start, exponent);
    return strtod(plain, NULL);
}

static bool may_be_thousands(const numeral *number)
{
    return number->mark == ',' && number->fraction.length == 3 && !number->exponent && number->whole.length >= 1 &&
           number->whole.length <= 3 && number->whole.start[0] != '0';
}

static bool shows_decimal_commas(const vn_text *text)
{
    vn_text all = {.next = text->start, .end = text->end};
    while (vn_text_next_line(&all)) {
        numeral number;
        for (vn_field field; vn_text_next_field(&all, &field);) {
            if (spell(field, &number) && number.mark == ',' && !may_be_thousands(&number))
                return true;
        }
    }
    return false;
}

bool vn_field_is_number(vn_field field)
{
    numeral number;
    return spell(field, &number);
}

vn_status vn_text_number(vn_text *text, vn_field field, double *value, vn_error *error)
{
    numeral number;
    if (!field.length)
        return VN_TEXT_FAIL(text, error, "a field is empty where a number is needed");
    if (!spell(field, &number))
        return VN_TEXT_FAIL(text, error, "\"%.*s\" is not a number; write one like -1234.5, with no unit or grouping",
                            VN_FIELD_QUOTE(field));

    if (may_be_thousands(&number) && text->separator != ';' && !text->has_decimal_commas) {
        text->has_decimal_commas = shows_decimal_commas(text);
        if (!text->has_decimal_commas)
            return VN_TEXT_FAIL(text, error,
                                "the comma in \"%.*s\" may mark decimals or thousands; save the file with decimal "
                                "points and no thousands separators",
                                VN_FIELD_QUOTE(field));
    }

    *value = number.negative ? -magnitude_of(&number) : magnitude_of(&number);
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
