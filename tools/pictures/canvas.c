#include "tools/pictures/canvas.h"

#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"

/* The chunk that follows the header of each PNG file that we write: length, type, key, text and CRC. */
static const char signature[] = "\0\0\0\21tEXtSoftware\0voxelnet\xf5\x81\x8b\x8b";

enum {
    PNG_HEADER_BYTES = 33,
    SIGNATURE_BYTES = sizeof signature - 1,
    LONGEST_TEXT = 200, /* bytes; more would not fit a picture */
};

/* Cairo keeps its fonts' patterns to the end, and they point by offsets, which LeakSanitizer cannot follow. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer chooses the name. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig";
}
/* NOLINTEND(bugprone-reserved-identifier) */

vn_colour vn_series_colour(size_t index)
{
    static const vn_colour colours[VN_SERIES_COLOURS] = {0xffb938, 0xff6b9d, 0x4be08c, 0x57b8ff, 0xbf94ff,
                                                         0xff7a4d, 0x3fe0e0, 0xd4e857, 0xf0a8f0, 0x8f9cff};
    return colours[index % VN_SERIES_COLOURS];
}

vn_colour vn_faded(vn_colour colour, double strength)
{
    vn_colour mixed = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        const double paper = VN_PLOT_PAPER >> shift & 0xff;
        mixed |= (vn_colour)lround(paper + strength * ((colour >> shift & 0xff) - paper)) << shift;
    }
    return mixed;
}

size_t vn_canvas_bytes(size_t width, size_t height, vn_font font)
{
    const size_t code_and_glyphs = (font == VN_SYSTEM_FONT ? 6 : 2) * VN_MIB;
    return vn_round_up(width * height * sizeof(uint32_t), VN_MIB) + code_and_glyphs;
}

vn_canvas vn_canvas_open(size_t width, size_t height, vn_font font)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    const vn_canvas canvas = {cairo_create(surface), {0, 0, (double)width, (double)height}, font};
    cairo_surface_destroy(surface);

    /* Smoothing in grey, whatever the machine prefers for its screen. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(canvas.pen, options);
    cairo_font_options_destroy(options);

    cairo_select_font_face(canvas.pen, font == VN_SYSTEM_FONT ? "sans-serif" : "@cairo:medium", CAIRO_FONT_SLANT_NORMAL,
                           CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_join(canvas.pen, CAIRO_LINE_JOIN_ROUND);
    vn_canvas_fill(&canvas, canvas.area, VN_PAPER, 1);
    return canvas;
}

void vn_canvas_close(vn_canvas *canvas)
{
    cairo_destroy(canvas->pen);
    canvas->pen = NULL;
}

vn_status vn_picture_check_replaceable(const char *path, vn_error *error)
{
    struct stat about;
    if (stat(path, &about) != 0 || (S_ISREG(about.st_mode) && about.st_size == 0))
        return VN_OK;

    vn_file file;
    char start[PNG_HEADER_BYTES + SIGNATURE_BYTES];
    VN_TRY(vn_file_open(path, &file, error));
    const bool ours = vn_file_read(&file, 0, start, sizeof start, error) == VN_OK &&
                      memcmp(start + PNG_HEADER_BYTES, signature, SIGNATURE_BYTES) == 0;
    vn_file_close(&file);

    if (!ours)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is there already, and is no picture that voxelnet drew; move it, or draw elsewhere", path);
    return VN_OK;
}

typedef struct {
    vn_writer writer;
    size_t written; /* of Cairo's bytes */
    vn_status status;
    vn_error *error;
} png_stream;

static void put(png_stream *png, const void *data, size_t size)
{
    if (png->status == VN_OK)
        png->status = vn_writer_put(&png->writer, data, size, png->error);
}

static cairo_status_t take_png_bytes(void *context, const unsigned char *data, unsigned size)
{
    png_stream *png = context;
    const size_t of_header = png->written < PNG_HEADER_BYTES ? vn_min(size, PNG_HEADER_BYTES - png->written) : 0;
    put(png, data, of_header);
    if (of_header > 0 && png->written + of_header == PNG_HEADER_BYTES)
        put(png, signature, SIGNATURE_BYTES);
    put(png, data + of_header, size - of_header);

    png->written += size;
    return png->status == VN_OK ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

vn_status vn_canvas_save(const vn_canvas *canvas, const char *path, vn_error *error)
{
    png_stream png = {.error = error};
    vn_path copy;
    VN_TRY(vn_picture_check_replaceable(path, error));
    VN_TRY(vn_path_format(&copy, error, "%s", path));
    VN_TRY(vn_folder_make(dirname(copy.text), error));
    VN_TRY(vn_writer_open(path, &png.writer, error));

    cairo_status_t drawn = cairo_status(canvas->pen);
    if (drawn == CAIRO_STATUS_SUCCESS)
        drawn = cairo_surface_write_to_png_stream(cairo_get_target(canvas->pen), take_png_bytes, &png);
    if (drawn != CAIRO_STATUS_SUCCESS && png.status == VN_OK)
        png.status = VN_FAIL(error, drawn == CAIRO_STATUS_NO_MEMORY ? VN_NO_MEMORY : VN_IO_FAILED,
                             "%s: cannot draw: %s", path, cairo_status_to_string(drawn));
    return vn_writer_close(&png.writer, png.status, error);
}

void vn_canvas_ink(const vn_canvas *canvas, vn_colour colour, double opacity)
{
    cairo_set_source_rgba(canvas->pen, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0,
                          opacity);
}

void vn_canvas_fill(const vn_canvas *canvas, vn_area area, vn_colour colour, double opacity)
{
    vn_canvas_ink(canvas, colour, opacity);
    cairo_rectangle(canvas->pen, area.left, area.top, area.width, area.height);
    cairo_fill(canvas->pen);
}

void vn_canvas_stroke(const vn_canvas *canvas, vn_line line)
{
    vn_canvas_ink(canvas, line.colour, 1);
    cairo_set_line_width(canvas->pen, line.width);
    cairo_set_dash(canvas->pen, (const double[]){4, 3}, line.dashed ? 2 : 0, 0);
    cairo_stroke(canvas->pen);
}

static vn_colour lighter_of(vn_colour a, vn_colour b)
{
    vn_colour lighter = 0;
    for (vn_colour channel = 0xff0000; channel; channel >>= 8)
        lighter |= (vn_colour)vn_max(a & channel, b & channel);
    return lighter;
}

void vn_canvas_dot(const vn_canvas *canvas, vn_area within, vn_spot centre, vn_colour colour)
{
    const double reach = 1.35; /* from the centre to that of a pixel that it just misses */
    cairo_surface_t *surface = cairo_get_target(canvas->pen);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    const bool inside = centre.x >= within.left + 1 && centre.x < within.left + within.width - 1 &&
                        centre.y >= within.top + 1 && centre.y < within.top + within.height - 1;
    if (!pixels || !inside)
        return;

    cairo_surface_flush(surface);
    const ptrdiff_t stride = cairo_image_surface_get_stride(surface);
    for (int y = (int)centre.y - 1; y <= (int)centre.y + 1; y++) {
        uint32_t *row = (uint32_t *)(pixels + y * stride);
        for (int x = (int)centre.x - 1; x <= (int)centre.x + 1; x++) {
            const double cover = reach - hypot(x + 0.5 - centre.x, y + 0.5 - centre.y);
            if (cover > 0)
                row[x] = lighter_of(row[x], vn_faded(colour, fmin(cover, 1)));
        }
    }
    cairo_surface_mark_dirty(surface);
}

typedef struct {
    char text[4 * LONGEST_TEXT + sizeof "..."];
} shown_text;

/* A text that Cairo cannot decode would spoil the whole canvas. Asking for its glyphs does no harm. */
static bool is_decodable(const vn_canvas *canvas, const char *text)
{
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    const cairo_status_t status = cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(canvas->pen), 0, 0, text, -1,
                                                                   &glyphs, &count, NULL, NULL, NULL);
    cairo_glyph_free(glyphs);
    return status == CAIRO_STATUS_SUCCESS;
}

/* At most `kept` bytes of `text`, from its two ends. */
static shown_text spell(const char *text, size_t kept, bool decodable)
{
    const size_t length = strlen(text);
    size_t gap_start = length > kept ? kept / 2 : length;
    size_t gap_end = length > kept ? length - kept / 2 : length;
    while (decodable && (text[gap_start] & 0xc0) == 0x80)
        gap_start--;
    while (decodable && (text[gap_end] & 0xc0) == 0x80)
        gap_end++;

    shown_text shown = {""};
    char *end = shown.text;
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (i == gap_start)
            end += sprintf(end, "...");
        if (i < gap_start || i >= gap_end)
            end += sprintf(end, byte >= ' ' && byte != 127 && (byte < 128 || decodable) ? "%c" : "\\x%02x", byte);
    }
    return shown;
}

/* Sets the type, and returns the width. */
static double fit(const vn_canvas *canvas, vn_type type, const char *text, shown_text *shown)
{
    const double built_in_enlargement = 1.15; /* its letters are small for their size */
    cairo_set_font_size(canvas->pen, canvas->font == VN_SYSTEM_FONT ? type.size : type.size * built_in_enlargement);

    const bool decodable = is_decodable(canvas, text);
    for (size_t kept = vn_min(strlen(text), LONGEST_TEXT);; kept--) {
        cairo_text_extents_t extents;
        *shown = spell(text, kept, decodable);
        cairo_text_extents(canvas->pen, shown->text, &extents);
        if (type.room == 0 || extents.x_advance <= type.room || kept == 0)
            return extents.x_advance;
    }
}

double vn_canvas_measure(const vn_canvas *canvas, vn_type type, const char *text)
{
    shown_text shown;
    return fit(canvas, type, text, &shown);
}

double vn_canvas_write(const vn_canvas *canvas, vn_type type, vn_spot spot, const char *text)
{
    shown_text shown;
    const double width = fit(canvas, type, text, &shown);
    vn_canvas_ink(canvas, type.colour, 1);
    cairo_move_to(canvas->pen, round(spot.x - type.align * width), round(spot.y + 0.36 * type.size));
    cairo_show_text(canvas->pen, shown.text);
    cairo_new_path(canvas->pen);
    return width;
}
