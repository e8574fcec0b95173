/* A table in a text: titles, perhaps a header with units, then rows. Comments may also start with % or two slashes. */
#ifndef VN_DATASETS_TABLE_H
#define VN_DATASETS_TABLE_H

#include "core/memory.h"
#include "datasets/text.h"

#define VN_MAX_HEADER_BYTES VN_MIB
#define VN_MAX_TABLE_COLUMNS 256

typedef struct {
    vn_text line;
    bool is_comment; /* and so may be prose, which the rows do not fit */
    size_t count;    /* 0 if there is no header */
    vn_field names[VN_MAX_TABLE_COLUMNS], units[VN_MAX_TABLE_COLUMNS];
} vn_table_header;

/* The last line above the rows and below any header. It is a comment only if there is no plain one. */
typedef struct {
    vn_text line;
    bool is_plain;
} vn_table_title;

typedef struct {
    vn_table_header header;
    vn_table_title title;
    size_t column_numbers; /* the number of a line that was passed as pandas' 0,1,2, or 0 */
    vn_text row;           /* the current one; its line is empty after the last */
    size_t count;          /* of its cells, which may be more than are stored */
    vn_field cells[VN_MAX_TABLE_COLUMNS];
} vn_table;

/* Reads a fresh text down to its first row of numbers, and splits that. The header is the last line above it that
 * `is_header` accepts, but a comment never displaces a plain line. */
vn_status vn_table_open(vn_text text, bool (*is_header)(const vn_table_header *), vn_table *table, vn_error *error);

/* Fails if the title stands where rows should, or could be a header in other words than those of `example`. */
vn_status vn_table_check_title(const vn_table *table, const char *example, vn_error *error);

/* Moves to the next row, which keeps the separator of this one if it holds it: a comma in a note is no more than that.
 */
bool vn_table_next_row(vn_text *row);

/* Splits the current row into `width` cells, or any number if that is 0. Unless blanks separate them, the row may stop
 * after `fewest`, or mark the rest as empty. */
vn_status vn_table_read_row(vn_table *table, size_t width, size_t fewest, vn_error *error);

/* Metres in a unit of length, or 0 if it is none. */
double vn_metres_in(vn_field unit);

/* Fails if the text has been read past VN_MAX_HEADER_BYTES. */
vn_status vn_header_check_size(const vn_text *text, vn_error *error);

/* Fails if a fresh line leaves a cell's quotation open, as a spreadsheet does for a line break in it. */
vn_status vn_table_check_quotes(const vn_text *row, vn_error *error);

#endif
