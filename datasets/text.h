/* Lines, fields and numbers of text in memory, as people and their tools save it. The locale plays no part.
 *
 *     vn_text text;
 *     VN_TRY(vn_text_open(name, bytes, &text, error));
 *     for (vn_field field; vn_text_next_line(&text) && vn_text_next_field(&text, &field);)
 *         VN_TRY(vn_text_number(&text, field, &first_column[count++], error));
 */
#ifndef VN_DATASETS_TEXT_H
#define VN_DATASETS_TEXT_H

#include <stdbool.h>
#include <string.h>

#include "core/file.h"

static inline bool vn_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline int vn_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (unsigned char)letter;
}

/* A piece of the text, with no NUL after it. */
typedef struct {
    const char *start;
    size_t length;
} vn_field;

static inline vn_field vn_field_of(const char *string)
{
    return (vn_field){string, strlen(string)};
}

/* Less its first `length` bytes, which it must have. */
static inline vn_field vn_field_after(vn_field field, size_t length)
{
    return (vn_field){field.start + length, field.length - length};
}

/* The arguments of "%.*s", to quote a field in a message. */
#define VN_FIELD_QUOTE(field) (int)((field).length < 60 ? (field).length : 60), (field).start

/* These compare in any letter case. The shorter field comes first, and `words` has spaces between them. */
int vn_field_compare(vn_field a, vn_field b);
bool vn_field_is(vn_field field, const char *word);
bool vn_field_is_any(vn_field field, const char *words);
bool vn_field_ends_with(vn_field field, const char *ending);

/* In these, `set` is a set of characters. A word is a run of others, and is empty if `rest` has no more. */
bool vn_field_holds(vn_field field, const char *set);
vn_field vn_field_trim(vn_field field, const char *set);
vn_field vn_field_take_word(vn_field *rest, const char *set);

/* A column's name without spaces and punctuation, cut to fit `buffer`. */
vn_field vn_field_plain(vn_field name, char *buffer, size_t capacity);

/* A place in a text, whose name and bytes it borrows. Copy it to look ahead. */
typedef struct {
    const char *name;
    const char *start, *end;
    const char *next;        /* the byte after the current line's end */
    size_t line_number;      /* from 1 */
    vn_field line;           /* what is left of the current line, less the empty fields that end it */
    char separator;          /* the current line's: ';', ',', a tab, or ' ' for any run of blanks */
    bool has_decimal_commas; /* known once a number such as 1,234 has raised the question */
} vn_text;

/* Skips a UTF-8 byte-order mark, and refuses UTF-16. */
vn_status vn_text_open(const char *name, const vn_bytes *bytes, vn_text *text, vn_error *error);

/* Lines end with LF, CRLF or CR. Both skip those with only empty fields, and are false at the end. */
bool vn_text_next_line(vn_text *text);
bool vn_text_next_line_or_comment(vn_text *text);

/* Whether a fresh line starts with '#', other than as a spreadsheet's error does. */
bool vn_text_is_comment(const vn_text *text);

/* Whether the text ends in the current line, with no line end: a sign that it is cut short. */
bool vn_text_ends_in_line(const vn_text *text);

/* A fresh line with its table's separator, if it holds one. */
vn_text vn_text_split_at(vn_text line, char separator);

/* Of a fresh line that blanks separate: only tabs do, if it has some and never two together. */
vn_text vn_text_prefer_tabs(vn_text line);

/* Takes a field from the line, without the blanks and double quotes around it. */
bool vn_text_next_field(vn_text *text, vn_field *field);

/* Takes the rest of the line. Returns the number of fields in it, and stores the first `capacity`. */
size_t vn_text_fields(vn_text *text, vn_field *fields, size_t capacity);

static inline size_t vn_text_width(vn_text line)
{
    return vn_text_fields(&line, NULL, 0);
}

/* Whether the whole field is a number, with a decimal point or comma. So are "nan" and "inf". */
bool vn_field_number(vn_field field, double *value);

static inline bool vn_field_is_number(vn_field field)
{
    return vn_field_number(field, &(double){0});
}

/* Whether it is such as 1,234 or 100 001. */
bool vn_field_may_be_thousands(vn_field field);

/* The nearest double. 1,234 is read only between semicolons, or if the text has a number such as 0,5. */
vn_status vn_text_number(vn_text *text, vn_field field, double *value, vn_error *error);

/* A number that must be whole and not negative. */
vn_status vn_text_count(vn_text *text, vn_field field, size_t *count, vn_error *error);

/* VN_BAD_INPUT, with "name: line N: " before the message. */
#define VN_TEXT_FAIL(text, error, ...)                                                                            \
    (vn_error_set(error, __VA_ARGS__), vn_error_prefix(error, "%s: line %zu", (text)->name, (text)->line_number), \
     VN_BAD_INPUT)

#endif
