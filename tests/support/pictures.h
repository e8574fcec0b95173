/* PNG files, decoded, and what is in them. */
#ifndef VN_TESTS_PICTURES_H
#define VN_TESTS_PICTURES_H

#include "tests/support/testing.h"
#include "tools/pictures/canvas.h"

/* Of the pixels that have some colour. */
typedef struct {
    size_t count;
    vn_area bounds;
    vn_spot mean;
} patch;

/* Each fails the test unless the file is a whole PNG. */
vn_area picture_area(vn_path png);
patch patch_in(vn_path png, vn_area within, vn_colour colour);
patch patch_of(vn_path png, vn_colour colour);

/* The pixels within an area that are much lighter than the papers and the grid. */
patch marks_in(vn_path png, vn_area within);

#endif
