/* A picture in memory, its colours and lettering, and its PNG file. Places are in pixels, from the top left.
 *
 *     vn_canvas canvas = vn_canvas_open(800, 600, VN_SYSTEM_FONT);
 *     vn_canvas_write(&canvas, VN_HEADING, (vn_spot){20, 30}, name);
 *     ... Cairo's own calls on canvas.pen ...
 *     status = vn_canvas_save(&canvas, path, error);
 *     vn_canvas_close(&canvas);
 *
 * Drawing returns no status: a failure sticks to the canvas, and saving reports it. */
#ifndef VN_TOOLS_PICTURES_CANVAS_H
#define VN_TOOLS_PICTURES_CANVAS_H

#include <cairo.h>

#include "core/file.h"

typedef struct {
    double x, y;
} vn_spot;

typedef struct {
    double left, top, width, height;
} vn_area;

typedef uint32_t vn_colour; /* 0xRRGGBB */

enum {
    VN_PAPER = 0x161b22,
    VN_PLOT_PAPER = 0x0b0e14,
    VN_GRID_INK = 0x232a35,
    VN_FAINT_INK = 0x97a3b4,
    VN_INK = 0xeef2f7,
    VN_SERIES_COLOURS = 10,
};

/* Colours that stand apart on VN_PLOT_PAPER. They repeat after VN_SERIES_COLOURS. */
vn_colour vn_series_colour(size_t index);

/* From VN_PLOT_PAPER at a strength of 0 to `colour` at 1. */
vn_colour vn_faded(vn_colour colour, double strength);

typedef enum {
    VN_SYSTEM_FONT,   /* the machine's sans-serif or, if it has no fonts, the one below */
    VN_BUILT_IN_FONT, /* Cairo's own: only ASCII, but its memory does not depend on the fonts that are installed */
} vn_font;

typedef struct {
    cairo_t *pen;
    vn_area area;
    vn_font font;
} vn_canvas;

/* The resident memory that drawing and saving such a canvas takes. */
size_t vn_canvas_bytes(size_t width, size_t height, vn_font font);

vn_canvas vn_canvas_open(size_t width, size_t height, vn_font font);
void vn_canvas_close(vn_canvas *canvas); /* also one of all zeros */

/* Makes the file's folder if need be, and refuses what vn_picture_check_replaceable does. */
vn_status vn_canvas_save(const vn_canvas *canvas, const char *path, vn_error *error);

/* Refuses a file that is no picture of ours, such as a data set's camera image. */
vn_status vn_picture_check_replaceable(const char *path, vn_error *error);

void vn_canvas_ink(const vn_canvas *canvas, vn_colour colour, double opacity);
void vn_canvas_fill(const vn_canvas *canvas, vn_area area, vn_colour colour, double opacity);

typedef struct {
    vn_colour colour;
    double width;
    bool dashed;
} vn_line;

/* Draws the current path, and clears it. */
void vn_canvas_stroke(const vn_canvas *canvas, vn_line line);

/* For millions of dots, in no memory. Where two meet, the lighter wins. Those outside `within` are left out. */
void vn_canvas_dot(const vn_canvas *canvas, vn_area within, vn_spot centre, vn_colour colour);

typedef struct {
    double size;
    vn_colour colour;
    double align; /* the share of the text that lies left of its spot: 0, 0.5 or 1 */
    double room;  /* a wider text loses its middle; 0 is no limit */
} vn_type;

#define VN_HEADING ((vn_type){.size = 20, .colour = VN_INK})
#define VN_CAPTION ((vn_type){.size = 14, .colour = VN_FAINT_INK})

/* One line, whose middle is at spot.y. `text` may be any bytes: controls, and what is not UTF-8, are spelled \xNN.
 * Both return its width. */
double vn_canvas_write(const vn_canvas *canvas, vn_type type, vn_spot spot, const char *text);
double vn_canvas_measure(const vn_canvas *canvas, vn_type type, const char *text);

#endif
