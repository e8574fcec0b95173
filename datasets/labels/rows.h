/* The rows that label and calibration files are made of: a word and numbers. */
#ifndef VN_DATASETS_ROWS_H
#define VN_DATASETS_ROWS_H

#include "datasets/text.h"

enum {
    VN_MAX_ROW_NUMBERS = 15
};

/* Sums and products of a few such numbers still fit a float. */
#define VN_MAX_MAGNITUDE 1e15

/* Each must be finite, and within VN_MAX_MAGNITUDE. */
vn_status vn_row_numbers(vn_text *text, const vn_field *fields, size_t count, double *numbers, vn_error *error);

/* `c`, or an underscore if it would split a word or start a comment. */
char vn_row_letter(char c);

/* Writes a line, with `digits` significant digits to a number. `word` is shorter than VN_NAME_SIZE. */
vn_status vn_row_put(vn_writer *writer, const char *word, const double *numbers, size_t count, int digits,
                     vn_error *error);

#endif
