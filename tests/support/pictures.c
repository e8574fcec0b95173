#include "tests/support/pictures.h"

#include <math.h>

static cairo_surface_t *decode(vn_path png)
{
    cairo_surface_t *surface = cairo_image_surface_create_from_png(png.text);
    if (cairo_surface_status(surface) != CAIRO_STATUS_SUCCESS)
        fail_msg("%s: %s", png.text, cairo_status_to_string(cairo_surface_status(surface)));
    return surface;
}

vn_area picture_area(vn_path png)
{
    cairo_surface_t *surface = decode(png);
    const vn_area area = {0, 0, cairo_image_surface_get_width(surface), cairo_image_surface_get_height(surface)};
    cairo_surface_destroy(surface);
    return area;
}

static bool is_same(vn_colour pixel, vn_colour colour)
{
    return pixel == colour;
}

static bool is_greener(vn_colour pixel, vn_colour colour)
{
    return (pixel & 0xff00) > (colour & 0xff00);
}

static patch find(vn_path png, vn_area within, bool (*matches)(vn_colour, vn_colour), vn_colour colour)
{
    cairo_surface_t *surface = decode(png);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(surface);
    const int stride = cairo_image_surface_get_stride(surface) / (int)sizeof *pixels;
    const double right = fmin(within.left + within.width, cairo_image_surface_get_width(surface));
    const double bottom = fmin(within.top + within.height, cairo_image_surface_get_height(surface));

    size_t count = 0;
    vn_spot low = {INFINITY, INFINITY};
    vn_spot high = {0, 0};
    vn_spot sum = {0, 0};
    for (int y = (int)within.top; y < bottom; y++) {
        for (int x = (int)within.left; x < right; x++) {
            if (!matches(pixels[y * stride + x] & 0xffffff, colour))
                continue;
            count++;
            low = (vn_spot){fmin(low.x, x), fmin(low.y, y)};
            high = (vn_spot){fmax(high.x, x + 1), fmax(high.y, y + 1)};
            sum = (vn_spot){sum.x + x + 0.5, sum.y + y + 0.5};
        }
    }
    cairo_surface_destroy(surface);
    return (patch){
        count, {low.x, low.y, high.x - low.x, high.y - low.y}, {sum.x / (double)count, sum.y / (double)count}};
}

patch patch_in(vn_path png, vn_area within, vn_colour colour)
{
    return find(png, within, is_same, colour);
}

patch patch_of(vn_path png, vn_colour colour)
{
    return patch_in(png, (vn_area){0, 0, INFINITY, INFINITY}, colour);
}

patch marks_in(vn_path png, vn_area within)
{
    return find(png, within, is_greener, 0x005000);
}
