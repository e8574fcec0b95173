#include "tools/pictures/active_sites.h"

#include <math.h>
#include <stdio.h>

#include "core/memory.h"
#include "tools/pictures/chart.h"

enum {
    PAGE_SIDES = 40, /* what vn_page_draw takes of a page's width */
    PAGE_ENDS = 92,  /* and of its height */
    GAP = 12,
    LABEL_HEIGHT = 38,
    RULED_FROM = 8, /* pixels to a site */
};

/* A grid from above, with a pixel for each column of sites or, if there is no room, for each square of columns. */
typedef struct {
    cairo_surface_t *surface;
    size_t width, height;
} raster;

typedef struct {
    size_t first, end;
} span;

/* The pixels that a coordinate covers, along an axis. */
static span cover(size_t at, size_t extent, size_t pixels)
{
    const size_t first = at * pixels / extent;
    return (span){first, vn_max((at + 1) * pixels / extent, first + 1)};
}

/* Colours the sites' pixels; with `over_others`, only those that have a colour already. */
static void paint(const raster *picture, const vn_sites *sites, vn_colour colour, bool over_others)
{
    unsigned char *pixels = cairo_image_surface_get_data(picture->surface);
    const size_t stride = (size_t)cairo_image_surface_get_stride(picture->surface);
    for (vn_walk walk = vn_walk_over(sites, 0, sites->rows); pixels && vn_walk_next(&walk);) {
        const span along_x = cover(walk.at[VN_X], sites->extent[VN_X], picture->width);
        const span along_y = cover(walk.at[VN_Y], sites->extent[VN_Y], picture->height);
        for (size_t y = along_y.first; y < along_y.end; y++) {
            uint32_t *row = (uint32_t *)(pixels + (picture->height - 1 - y) * stride);
            for (size_t x = along_x.first; x < along_x.end; x++)
                if (row[x] || !over_others)
                    row[x] = 0xff000000 | colour;
        }
    }
}

static void draw_rules(const vn_canvas *canvas, vn_area area, const raster *picture)
{
    for (size_t x = 1; x < picture->width; x++)
        vn_canvas_fill(
            canvas,
            (vn_area){round(area.left + area.width * (double)x / (double)picture->width), area.top, 1, area.height},
            VN_GRID_INK, 1);
    for (size_t y = 1; y < picture->height; y++)
        vn_canvas_fill(
            canvas,
            (vn_area){area.left, round(area.top + area.height * (double)y / (double)picture->height), area.width, 1},
            VN_GRID_INK, 1);
}

static void draw_grid(const vn_canvas *canvas, vn_area area, const vn_sites_panel *panel, const vn_sites *voxels)
{
    const size_t *extent = panel->output->extent;
    const size_t square = (size_t)fmax(round((double)extent[VN_X] / area.width), 1);
    raster picture = {.width = vn_divide_up(extent[VN_X], square), .height = vn_divide_up(extent[VN_Y], square)};
    picture.surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)picture.width, (int)picture.height);

    cairo_surface_flush(picture.surface);
    paint(&picture, panel->output, VN_SPREAD_INK, false);
    paint(&picture, panel->input, VN_REACHED_INK, true);
    paint(&picture, voxels, VN_VOXEL_INK, true);
    cairo_surface_mark_dirty(picture.surface);

    const double scale = area.width / (double)picture.width;
    cairo_t *pen = canvas->pen;
    vn_canvas_fill(canvas, area, VN_PLOT_PAPER, 1);
    cairo_save(pen);
    cairo_translate(pen, area.left, area.top);
    cairo_scale(pen, scale, area.height / (double)picture.height);
    cairo_set_source_surface(pen, picture.surface, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(pen), scale > 1 ? CAIRO_FILTER_NEAREST : CAIRO_FILTER_GOOD);
    cairo_paint(pen);
    cairo_restore(pen);
    cairo_surface_destroy(picture.surface);

    if (scale >= RULED_FROM)
        draw_rules(canvas, area, &picture);
}

double vn_active_share(const vn_sites *sites)
{
    return 100 * (double)sites->rows / (double)vn_dense_sites(sites->samples, sites->extent).rows;
}

static void draw_label(const vn_canvas *canvas, vn_area grid, const vn_sites_panel *panel)
{
    const vn_sites *sites = panel->output;
    const double y = grid.top - LABEL_HEIGHT + 11;
    const double named =
        vn_canvas_write(canvas, (vn_type){14, VN_INK, .room = grid.width}, (vn_spot){grid.left, y}, panel->name);
    const vn_type kind = {12, VN_FAINT_INK, .align = 1};
    if (named + 4 + vn_canvas_measure(canvas, kind, panel->kind) <= grid.width)
        vn_canvas_write(canvas, kind, (vn_spot){grid.left + grid.width, y + 1}, panel->kind);

    char words[64];
    const double share = vn_active_share(sites);
    snprintf(words, sizeof words, "%zu row%s, %.*g%% of sites", sites->rows, vn_plural(sites->rows), share < 99 ? 2 : 3,
             share);
    vn_canvas_write(canvas, (vn_type){12, VN_FAINT_INK, .room = grid.width}, (vn_spot){grid.left, y + 17}, words);
}

/* The width that each grid can have, in so many columns. */
static double grid_width(vn_area body, size_t count, size_t columns, double tallness)
{
    const double across = (body.width + GAP) / (double)columns - GAP;
    const double down = (body.height + GAP) / (double)vn_divide_up(count, columns) - GAP - LABEL_HEIGHT;
    return fmax(floor(fmin(across, down / tallness)), 1);
}

static double tallness_of(const vn_sites *sites)
{
    return (double)sites->extent[VN_Y] / (double)sites->extent[VN_X];
}

/* It comes out about square, and at most twice as high as it is wide. */
size_t vn_active_sites_height(size_t width, const vn_sites_panel *panels, size_t count)
{
    const double tallness = tallness_of(panels[0].input);
    const size_t columns = vn_min((size_t)ceil(sqrt(1.3 * (double)count * tallness)), count);
    const size_t grid_height = (size_t)ceil(tallness * ((double)(width - PAGE_SIDES + GAP) / (double)columns - GAP));
    return vn_min(PAGE_ENDS + vn_divide_up(count, columns) * (grid_height + LABEL_HEIGHT + GAP), 2 * width);
}

void vn_active_sites_draw(const vn_canvas *canvas, vn_area page, const char *remark, const vn_sites_panel *panels,
                          size_t count)
{
    const vn_area body = vn_page_draw(canvas, page, "Active sites, from above", remark);
    const vn_sites *voxels = panels[0].input;
    const double tallness = tallness_of(voxels);
    size_t columns = 1;
    for (size_t other = 2; other <= count; other++)
        if (grid_width(body, count, other, tallness) > grid_width(body, count, columns, tallness))
            columns = other;

    const double width = grid_width(body, count, columns, tallness);
    const double height = fmax(round(width * tallness), 1);
    const double left = round(body.left + (body.width + GAP - (double)columns * (width + GAP)) / 2);
    for (size_t i = 0; i < count; i++) {
        const size_t row = i / columns;
        const vn_area grid = {left + (double)(i % columns) * (width + GAP),
                              body.top + LABEL_HEIGHT + (double)row * (height + LABEL_HEIGHT + GAP), width, height};
        draw_label(canvas, grid, &panels[i]);
        draw_grid(canvas, grid, &panels[i], voxels);
    }

    vn_legend legend = vn_legend_of(canvas, page);
    vn_legend_add(&legend, (vn_line){VN_VOXEL_INK, .width = 12}, "holds points");
    vn_legend_add(&legend, (vn_line){VN_REACHED_INK, .width = 12}, "reached by earlier layers");
    vn_legend_add(&legend, (vn_line){VN_SPREAD_INK, .width = 12}, "reached by this layer");
}
