/* Axes, curves, titles and legends on a canvas.
 *
 *     vn_area body = vn_page_draw(&canvas, canvas.area, "Loss", "of 400 steps");
 *     vn_chart chart = {&canvas, vn_chart_plot_in(body), {0, 400, "step"}, {0.1, 10, "loss", .logarithmic = true}};
 *     vn_chart_draw_axes(&chart);
 *     vn_chart_draw_curve(&chart, values, count, line);
 *     vn_legend legend = vn_legend_of(&canvas, canvas.area);
 *     vn_legend_add(&legend, line, "total");
 */
#ifndef VN_TOOLS_PICTURES_CHART_H
#define VN_TOOLS_PICTURES_CHART_H

#include "tools/pictures/canvas.h"

/* Writes the title and the remark at the top of `page`, and returns what is left between them and a legend. */
vn_area vn_page_draw(const vn_canvas *canvas, vn_area page, const char *title, const char *remark);

/* One row, along the bottom of a page. */
typedef struct {
    const vn_canvas *canvas;
    vn_spot next;
    double right;
} vn_legend;

vn_legend vn_legend_of(const vn_canvas *canvas, vn_area page);

/* False, with nothing drawn, if the row has no room for it. */
bool vn_legend_add(vn_legend *legend, vn_line line, const char *name);

typedef struct {
    double low, high; /* finite, and low is less; above 0 if logarithmic */
    const char *title;
    bool logarithmic;
    bool whole; /* no ticks between whole numbers */
} vn_axis;

/* x grows to the right, and y upwards. */
typedef struct {
    const vn_canvas *canvas;
    vn_area plot;
    vn_axis x, y;
} vn_chart;

/* What the axes' numbers and titles leave of `area`. */
vn_area vn_chart_plot_in(vn_area area);

/* Paints the plot's paper and grid, and the numbers and titles beside it. */
void vn_chart_draw_axes(const vn_chart *chart);

/* The pixel of a value. One far outside the axes is brought nearer, as Cairo's numbers are small. */
vn_spot vn_chart_place(const vn_chart *chart, vn_spot value);

/* Until cairo_restore, nothing is drawn outside the plot. */
void vn_chart_clip(const vn_chart *chart);

/* A value that has no place on the axes, such as NAN, leaves a gap. One between two gaps is a dot. */
void vn_chart_draw_curve(const vn_chart *chart, const vn_spot *values, size_t count, vn_line line);

#endif
