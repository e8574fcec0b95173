#include "datasets/text.h"

#define BLANKS " \t"
#define SEPARATORS " \t,;"

static bool is_among(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set;
}

static vn_field span(const char *start, const char *end)
{
    return (vn_field){start, (size_t)(end - start)};
}

int vn_field_compare(vn_field a, vn_field b)
{
    int order = (a.length > b.length) - (a.length < b.length);
    for (size_t i = 0; i < a.length && order == 0; i++)
        order = vn_lower(a.start[i]) - vn_lower(b.start[i]);
    return order;
}

bool vn_field_is(vn_field field, const char *word)
{
    return vn_field_compare(field, vn_field_of(word)) == 0;
}

bool vn_field_is_any(vn_field field, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (vn_field_compare(field, (vn_field){words, length}) == 0)
            return true;
    }
    return false;
}

bool vn_field_ends_with(vn_field field, const char *ending)
{
    size_t length = strlen(ending);
    return length <= field.length && vn_field_is(vn_field_after(field, field.length - length), ending);
}

bool vn_field_holds(vn_field field, const char *set)
{
    while (*set && !memchr(field.start, *set, field.length))
        set++;
    return *set;
}

vn_field vn_field_trim(vn_field field, const char *set)
{
    while (field.length && is_among(field.start[0], set))
        field = vn_field_after(field, 1);
    while (field.length && is_among(field.start[field.length - 1], set))
        field.length--;
    return field;
}

vn_field vn_field_take_word(vn_field *rest, const char *set)
{
    while (rest->length && is_among(rest->start[0], set))
        *rest = vn_field_after(*rest, 1);

    const char *start = rest->start;
    while (rest->length && !is_among(rest->start[0], set))
        *rest = vn_field_after(*rest, 1);
    return span(start, rest->start);
}

vn_field vn_field_plain(vn_field name, char *buffer, size_t capacity)
{
    size_t length = 0;
    for (size_t i = 0; i < name.length && length < capacity; i++) {
        if (!strchr(" _-.:/#%'", name.start[i]))
            buffer[length++] = name.start[i];
    }
    return (vn_field){buffer, length};
}

static const char *after_byte_order_mark(const char *start, const char *end)
{
    return end - start >= 3 && !memcmp(start, "\xEF\xBB\xBF", 3) ? start + 3 : start;
}

vn_status vn_text_open(const char *name, const vn_bytes *bytes, vn_text *text, vn_error *error)
{
    const char *start = bytes->size ? bytes->data : "";
    const char *end = start + bytes->size;
    if (bytes->size >= 2 && (!memcmp(start, "\xFF\xFE", 2) || !memcmp(start, "\xFE\xFF", 2) || !start[0] || !start[1]))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is UTF-16, or not text at all; save it as UTF-8", name);

    start = after_byte_order_mark(start, end);
    *text = (vn_text){.name = name, .start = start, .end = end, .next = start, .line = {start, 0}, .separator = ' '};
    return VN_OK;
}

/* The first semicolon or comma outside quotes, or else blanks. In a line of several words, a word's only comma is a
 * decimal mark if it stands between digits: "1,5 2,25 3". */
static char separator_of(vn_field line)
{
    if (!vn_field_holds(line, ",;"))
        return ' ';

    bool quoted = false;
    bool word_has_comma = false;
    for (size_t i = 0; i < line.length; i++) {
        const char *c = &line.start[i];
        quoted ^= *c == '"';
        bool between_digits = i > 0 && i + 1 < line.length && vn_is_digit(c[-1]) && vn_is_digit(c[1]);
        if (!quoted && (*c == ';' || (*c == ',' && (word_has_comma || !between_digits))))
            return *c;
        word_has_comma = !quoted && (*c == ',' || (word_has_comma && !is_among(*c, BLANKS)));
    }
    return word_has_comma && !vn_field_holds(vn_field_trim(line, BLANKS), BLANKS) ? ',' : ' ';
}

static vn_field without_last_empty_fields(vn_field line)
{
    for (;; line.length -= 2) {
        while (line.length && is_among(line.start[line.length - 1], SEPARATORS))
            line.length--;
        if (!vn_field_ends_with(line, "\"\"") ||
            (line.length > 2 && !is_among(line.start[line.length - 3], SEPARATORS)))
            return line;
    }
}

bool vn_text_next_line_or_comment(vn_text *text)
{
    for (text->line.length = 0; !text->line.length && text->next < text->end; text->line_number++) {
        const char *end = text->next;
        while (end < text->end && (*end > '\r' || (*end != '\n' && *end != '\r')))
            end++;

        vn_field line = span(after_byte_order_mark(text->next, end), end); /* where two files were joined */
        bool crlf = text->end - end >= 2 && end[0] == '\r' && end[1] == '\n';
        text->next = end + (end < text->end) + crlf;
        text->line = without_last_empty_fields(line);
        text->separator = separator_of(line);
    }
    return text->line.length;
}

bool vn_text_next_line(vn_text *text)
{
    while (vn_text_next_line_or_comment(text) && vn_text_is_comment(text))
        continue;
    return text->line.length;
}

bool vn_text_is_comment(const vn_text *text)
{
    vn_field line = vn_field_trim(text->line, BLANKS);
    return line.length && line.start[0] == '#' &&
           !vn_field_is_any(vn_field_take_word(&line, SEPARATORS), "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL!");
}

bool vn_text_ends_in_line(const vn_text *text)
{
    return text->next == text->end && text->end > text->start && text->end[-1] != '\n' && text->end[-1] != '\r';
}

vn_text vn_text_split_at(vn_text line, char separator)
{
    if (separator != line.separator && separator != ' ' &&
        vn_field_holds(vn_field_trim(line.line, BLANKS), (char[]){separator, 0}))
        line.separator = separator;
    return line;
}

vn_text vn_text_prefer_tabs(vn_text line)
{
    const vn_field words = vn_field_trim(line.line, BLANKS);
    for (size_t i = 1; i < words.length; i++) {
        if (words.start[i - 1] == '\t' && words.start[i] == '\t')
            return line;
    }
    return line.separator == ' ' ? vn_text_split_at(line, '\t') : line;
}

bool vn_text_next_field(vn_text *text, vn_field *field)
{
    if (!text->line.length)
        return false;

    const char separator = text->separator;
    const char *start = text->line.start;
    const char *end = start + text->line.length;
    while (start < end && (*start == ' ' || (*start == '\t' && separator != '\t')))
        start++;

    /* A doubled quote stands for itself: it ends the quotation and starts it again. */
    const char *stop = start;
    for (const char *quote; stop < end && *stop == '"' && (quote = memchr(stop + 1, '"', (size_t)(end - stop - 1)));)
        stop = quote + 1;
    while (stop < end && *stop != separator && !(separator == ' ' && *stop == '\t'))
        stop++;

    *field = vn_field_trim(span(start, stop), BLANKS);
    if (field->length >= 2 && field->start[0] == '"' && field->start[field->length - 1] == '"')
        *field = vn_field_trim((vn_field){field->start + 1, field->length - 2}, BLANKS);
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
