#include "tools/pictures/arena_map.h"

#include <math.h>

#include "core/wording.h"
#include "tools/pictures/chart.h"

enum {
    HEADING_HEIGHT = 26,
    LEGEND_ROW = 26,
    GAP = 14,
    FIXED_INK = 0x3a4352,
};

typedef enum {
    OUTPUT,
    RECOMPUTED,
    GRADIENT,
    ROLES,
} buffer_role;

static buffer_role role_of(const vn_schedule *schedule, size_t buffer)
{
    const size_t first_use = schedule->buffers[buffer].first_use;
    const vn_step *step = &schedule->steps[first_use];
    if (step->buffers[VN_DX_BUFFER] == buffer || step->buffers[VN_DY_BUFFER] == buffer)
        return GRADIENT;
    return first_use > schedule->turn ? RECOMPUTED : OUTPUT;
}

/* Where there are more blocks than colours, neighbours share one, so that no colour has two meanings. */
static vn_colour block_colour(const vn_graph *graph, size_t block)
{
    return vn_series_colour(block * VN_SERIES_COLOURS / vn_max(graph->block_count, VN_SERIES_COLOURS));
}

/* Several blocks add to the network's output, so it has none of their colours. */
static vn_colour colour_of(const vn_graph *graph, size_t value)
{
    if (value == vn_graph_output(graph))
        return VN_FAINT_INK;
    return block_colour(graph, vn_first_writer_of(graph, value)->block);
}

/* Solid, striped or hollow. It keeps a pixel from its neighbours, if it has one to spare. */
static void draw_box(const vn_canvas *canvas, vn_area box, vn_colour colour, buffer_role role)
{
    box.width = fmax(box.width - 1, 1);
    box.height = box.height > 2 ? box.height - 1 : box.height;
    vn_canvas_fill(canvas, box, colour, 1);

    const vn_area inside = {box.left + 1, box.top + 1, box.width - 2, box.height - 2};
    if (role == GRADIENT && inside.width > 0 && inside.height > 0)
        vn_canvas_fill(canvas, inside, vn_faded(colour, 0.15), 1);
    for (int y = 2; role == RECOMPUTED && y + 2 < box.height; y += 4)
        vn_canvas_fill(canvas, (vn_area){box.left, box.top + y, box.width, 2}, vn_faded(colour, 0.4), 1);
}

/* In whole pixels. `unit` is the bytes in one of the y axis' units. */
static vn_area box_of(const vn_chart *chart, const vn_lifetime *buffer, double unit)
{
    const vn_spot from =
        vn_chart_place(chart, (vn_spot){(double)buffer->first_use, (double)(buffer->offset + buffer->bytes) / unit});
    const vn_spot to = vn_chart_place(chart, (vn_spot){(double)buffer->last_use + 1, (double)buffer->offset / unit});
    return (vn_area){round(from.x), round(from.y), round(to.x) - round(from.x), round(to.y) - round(from.y)};
}

static void draw_buffers(const vn_chart *chart, const vn_schedule *schedule, double unit)
{
    for (size_t at = 0; at < schedule->step_count; at++) {
        const vn_lifetime below = {schedule->scratch_at + schedule->steps[at].scratch_bytes, .first_use = at,
                                   .last_use = at};
        vn_canvas_fill(chart->canvas, box_of(chart, &below, unit), FIXED_INK, 1);
    }

    for (size_t i = 0; i < schedule->buffer_count; i++)
        if (schedule->value_of[i] != VN_NONE)
            draw_box(chart->canvas, box_of(chart, &schedule->buffers[i], unit),
                     colour_of(schedule->graph, schedule->value_of[i]), role_of(schedule, i));
}

/* The arena's end, and where the passes meet. */
static void draw_marks(const vn_chart *chart, const vn_schedule *schedule, double unit)
{
    const vn_line line = {VN_INK, 1, .dashed = true};
    const double end = (double)schedule->arena_bytes / unit;
    vn_chart_draw_curve(chart, (vn_spot[]){{0, end}, {chart->x.high, end}}, 2, line);

    const vn_spot corner = vn_chart_place(chart, (vn_spot){chart->x.high, end});
    vn_canvas_write(chart->canvas, (vn_type){14, VN_INK, .align = 1}, (vn_spot){corner.x - 6, corner.y - 12},
                    vn_size_text(schedule->arena_bytes).text);
    if (!schedule->training)
        return;

    const double turn = (double)schedule->turn + 0.5;
    const vn_spot top = vn_chart_place(chart, (vn_spot){turn, chart->y.high});
    vn_chart_draw_curve(chart, (vn_spot[]){{turn, end}, {turn, chart->y.high}}, 2, (vn_line){VN_FAINT_INK, .width = 1});
    vn_canvas_write(chart->canvas, (vn_type){12, VN_FAINT_INK, .align = 1}, (vn_spot){top.x - 6, top.y + 12},
                    "forward");
    vn_canvas_write(chart->canvas, (vn_type){12, .colour = VN_FAINT_INK}, (vn_spot){top.x + 6, top.y + 12}, "backward");
}

/* A row with the first block of each colour, and one for what a buffer holds. */
static void draw_legends(const vn_canvas *canvas, vn_area page, const vn_graph *graph)
{
    vn_legend roles = vn_legend_of(canvas, page);
    vn_legend blocks = roles;
    blocks.next.y -= LEGEND_ROW;
    for (size_t i = 0; i < graph->block_count; i++)
        if (i == 0 || block_colour(graph, i) != block_colour(graph, i - 1))
            vn_legend_add(&blocks, (vn_line){block_colour(graph, i), .width = 12}, graph->blocks[i].text);

    static const char *const names[ROLES] = {"a layer's output", "computed again", "a gradient"};
    for (buffer_role role = OUTPUT; role < ROLES; role++) {
        const vn_area sample = {roles.next.x, roles.next.y - 7, 26, 15};
        if (vn_legend_add(&roles, (vn_line){VN_PAPER, .width = 1}, names[role]))
            draw_box(canvas, sample, VN_INK, role);
    }
    vn_legend_add(&roles, (vn_line){VN_FAINT_INK, .width = 12}, "the network's output");
    vn_legend_add(&roles, (vn_line){FIXED_INK, .width = 12}, "scratch, and detection's backgrounds");
}

/* A short schedule's axis goes on past its end, to leave room for a heading. */
static double steps_shown(const vn_schedule *schedule, size_t most_steps)
{
    return fmax((double)schedule->step_count, (double)most_steps / 4);
}

void vn_arena_map_draw(const vn_canvas *canvas, vn_area page, const char *remark, const vn_arena_panel *panels,
                       size_t count)
{
    size_t most_bytes = 1;
    size_t most_steps = 1;
    for (size_t i = 0; i < count; i++) {
        most_bytes = vn_max(most_bytes, panels[i].schedule->arena_bytes);
        most_steps = vn_max(most_steps, panels[i].schedule->step_count);
    }
    double all_steps = 0;
    for (size_t i = 0; i < count; i++)
        all_steps += steps_shown(panels[i].schedule, most_steps);

    vn_area area = vn_page_draw(canvas, page, "The arena over time", remark);
    area.top += HEADING_HEIGHT;
    area.height -= HEADING_HEIGHT + LEGEND_ROW;
    const double margin = area.width - vn_chart_plot_in(area).width + GAP;
    const double step_width = (area.width + GAP - (double)count * margin) / all_steps;
    const double unit = most_bytes < 2 * VN_MIB ? 1024 : VN_MIB;
    const vn_axis offsets = {0, 1.08 * (double)most_bytes / unit,
                             .title = unit < VN_MIB ? "offset, KiB" : "offset, MiB"};

    for (const vn_arena_panel *panel = panels; panel < panels + count; panel++) {
        const double steps = steps_shown(panel->schedule, most_steps);
        area.width = round(steps * step_width + margin - GAP);
        const vn_chart chart = {canvas, vn_chart_plot_in(area), {0, steps, "step", .whole = true}, offsets};
        vn_chart_draw_axes(&chart);
        vn_canvas_write(canvas, (vn_type){15, VN_INK, .room = chart.plot.width},
                        (vn_spot){chart.plot.left, chart.plot.top - 14}, panel->name);
        draw_buffers(&chart, panel->schedule, unit);
        draw_marks(&chart, panel->schedule, unit);
        area.left += area.width + GAP;
    }
    draw_legends(canvas, page, panels[0].schedule->graph);
}
