#include "tools/pictures/chart.h"

#include <math.h>
#include <stdio.h>

enum {
    MARGIN = 20,
    TITLE_HEIGHT = 52,
    LEGEND_HEIGHT = 40,
    Y_AXIS_WIDTH = 56,
    X_AXIS_HEIGHT = 46,
    MOST_TICKS = 40,
};

vn_area vn_page_draw(const vn_canvas *canvas, vn_area page, const char *title, const char *remark)
{
    const double width = page.width - 2 * MARGIN;
    const double y = page.top + 28;
    vn_type caption = VN_CAPTION;
    caption.align = 1;
    caption.room = 0.7 * width;

    vn_type heading = VN_HEADING;
    heading.room = width - MARGIN - vn_canvas_write(canvas, caption, (vn_spot){page.left + MARGIN + width, y}, remark);
    vn_canvas_write(canvas, heading, (vn_spot){page.left + MARGIN, y}, title);
    return (vn_area){page.left + MARGIN, page.top + TITLE_HEIGHT, width, page.height - TITLE_HEIGHT - LEGEND_HEIGHT};
}

vn_legend vn_legend_of(const vn_canvas *canvas, vn_area page)
{
    const vn_spot start = {page.left + MARGIN + Y_AXIS_WIDTH, page.top + page.height - 24};
    return (vn_legend){canvas, start, page.left + page.width - MARGIN};
}

bool vn_legend_add(vn_legend *legend, vn_line line, const char *name)
{
    const double sample = 25;
    const vn_type type = {.size = 14, .colour = VN_INK, .room = 300};
    const vn_spot words = {legend->next.x + sample + 8, legend->next.y};
    if (words.x + vn_canvas_measure(legend->canvas, type, name) > legend->right)
        return false;

    cairo_move_to(legend->canvas->pen, legend->next.x, legend->next.y);
    cairo_rel_line_to(legend->canvas->pen, sample, 0);
    vn_canvas_stroke(legend->canvas, line);
    legend->next.x = round(words.x + vn_canvas_write(legend->canvas, type, words, name) + 24);
    return true;
}

vn_area vn_chart_plot_in(vn_area area)
{
    return (vn_area){area.left + Y_AXIS_WIDTH, area.top, area.width - Y_AXIS_WIDTH, area.height - X_AXIS_HEIGHT};
}

/* 0 at the axis' low end, and 1 at its high end. */
static double share_of(const vn_axis *axis, double value)
{
    const double share = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                           : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(share, -10), 11);
}

vn_spot vn_chart_place(const vn_chart *chart, vn_spot value)
{
    return (vn_spot){chart->plot.left + chart->plot.width * share_of(&chart->x, value.x),
                     chart->plot.top + chart->plot.height * (1 - share_of(&chart->y, value.y))};
}

/* The series 1, 2, 5, 10, 20 and so on, in both directions from index 0. */
static double round_number(int index)
{
    const int decade = (int)floor(index / 3.0);
    return (const double[]){1, 2, 5}[index - 3 * decade] * pow(10, decade);
}

static int first_round_number_from(double value)
{
    int index = 3 * (int)floor(log10(value));
    while (round_number(index) < value)
        index++;
    return index;
}

/* Round values on an axis that is `length` pixels long. Returns their number. */
static size_t choose_ticks(const vn_axis *axis, double length, double ticks[MOST_TICKS])
{
    const double steps = length / 56;
    size_t count = 0;
    if (axis->logarithmic) {
        const double decades = log10(axis->high / axis->low);
        const int stride = 3 * decades <= 2 * steps ? 1 : 3 * (int)ceil(decades / steps);
        for (int i = first_round_number_from(axis->low); round_number(i) <= axis->high && count < MOST_TICKS; i++)
            if (i % stride == 0)
                ticks[count++] = round_number(i);
        return count;
    }

    const double step = round_number(first_round_number_from(fmax((axis->high - axis->low) / steps, axis->whole)));
    const double first = ceil(axis->low / step);
    for (; (first + (double)count) * step <= axis->high && count < MOST_TICKS; count++)
        ticks[count] = (first + (double)count) * step;
    return count;
}

static void draw_tick(const vn_chart *chart, vn_area rule, vn_spot spot, double align, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.7g", value);
    vn_canvas_fill(chart->canvas, rule, VN_GRID_INK, 1);
    vn_canvas_write(chart->canvas, (vn_type){.size = 12, .colour = VN_FAINT_INK, .align = align}, spot, text);
}

void vn_chart_draw_axes(const vn_chart *chart)
{
    const vn_area plot = chart->plot;
    const double bottom = plot.top + plot.height;
    vn_canvas_fill(chart->canvas, plot, VN_PLOT_PAPER, 1);

    double ticks[MOST_TICKS];
    for (size_t i = 0, count = choose_ticks(&chart->x, plot.width, ticks); i < count; i++) {
        const double x = floor(vn_chart_place(chart, (vn_spot){ticks[i], chart->y.low}).x);
        draw_tick(chart, (vn_area){x, plot.top, 1, plot.height}, (vn_spot){x, bottom + 14}, 0.5, ticks[i]);
    }
    for (size_t i = 0, count = choose_ticks(&chart->y, plot.height, ticks); i < count; i++) {
        const double y = floor(vn_chart_place(chart, (vn_spot){chart->x.low, ticks[i]}).y);
        draw_tick(chart, (vn_area){plot.left, y, plot.width, 1}, (vn_spot){plot.left - 7, y}, 1, ticks[i]);
    }

    const vn_type title = {.size = 13, .colour = VN_FAINT_INK, .align = 0.5};
    vn_canvas_write(chart->canvas, title, (vn_spot){plot.left + plot.width / 2, bottom + 34}, chart->x.title);
    cairo_save(chart->canvas->pen);
    cairo_translate(chart->canvas->pen, plot.left - Y_AXIS_WIDTH + 4, round(plot.top + plot.height / 2));
    cairo_rotate(chart->canvas->pen, -M_PI / 2);
    vn_canvas_write(chart->canvas, title, (vn_spot){0, 0}, chart->y.title);
    cairo_restore(chart->canvas->pen);
}

void vn_chart_clip(const vn_chart *chart)
{
    const double half_a_line = 2; /* so that a curve along an edge shows whole */
    const vn_area plot = chart->plot;
    cairo_save(chart->canvas->pen);
    cairo_rectangle(chart->canvas->pen, plot.left - half_a_line, plot.top - half_a_line, plot.width + 2 * half_a_line,
                    plot.height + 2 * half_a_line);
    cairo_clip(chart->canvas->pen);
}

static bool has_place(const vn_axis *axis, double value)
{
    return isfinite(value) && (value > 0 || !axis->logarithmic);
}

void vn_chart_draw_curve(const vn_chart *chart, const vn_spot *values, size_t count, vn_line line)
{
    cairo_t *pen = chart->canvas->pen;
    vn_chart_clip(chart);
    cairo_set_line_cap(pen, line.dashed ? CAIRO_LINE_CAP_BUTT : CAIRO_LINE_CAP_ROUND);

    bool joined = false;
    for (const vn_spot *value = values; value < values + count; value++) {
        const vn_spot spot = vn_chart_place(chart, *value);
        const bool placed = has_place(&chart->x, value->x) && has_place(&chart->y, value->y);
        if (placed && !joined)
            cairo_move_to(pen, spot.x, spot.y);
        if (placed)
            cairo_line_to(pen, spot.x, spot.y);
        joined = placed;
    }
    vn_canvas_stroke(chart->canvas, line);
    cairo_restore(pen);
}
