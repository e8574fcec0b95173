#include "tools/pictures/precision_recall.h"

#include <stdio.h>

#include "core/memory.h"
#include "tools/pictures/chart.h"

enum {
    PANEL_WIDTH = 480,
    PANEL_HEIGHT = 470,
    MOST_COLUMNS = 3,
    TITLE_WIDTH = 680, /* which a lone panel fills */
    SIDE_MARGINS = 40,
    PAGE_MARGINS = 92, /* above and below the panels */
};

typedef struct {
    const char *name;
    size_t objects;
    double ap[2]; /* from above, and in 3D */
    const vn_curve *curves[2];
} difficulty;

/* Returns how many the class has. */
static size_t difficulties_of(const vn_scores *scores, const vn_class_score *score, difficulty all[VN_DIFFICULTIES])
{
    if (scores->kind == VN_METRIC_LIDAR) {
        const vn_lidar_score *lidar = &score->lidar;
        all[0] = (difficulty){
            "all", lidar->objects, {lidar->bev.ap, lidar->volume.ap}, {&lidar->bev.curve, &lidar->volume.curve}};
        return 1;
    }

    static const char *const names[VN_DIFFICULTIES] = {"easy", "moderate", "hard"};
    const vn_kitti_ap *bev = &score->kitti.ap[VN_MEASURE_BEV];
    const vn_kitti_ap *volume = &score->kitti.ap[VN_MEASURE_3D];
    for (size_t i = 0; i < VN_DIFFICULTIES; i++)
        all[i] = (difficulty){
            names[i], score->kitti.objects[i], {bev->r40[i], volume->r40[i]}, {&bev->curves[i], &volume->curves[i]}};
    return VN_DIFFICULTIES;
}

static bool has_objects(const vn_scores *scores, const vn_class_score *score)
{
    return (scores->kind == VN_METRIC_KITTI ? score->kitti.objects[VN_HARD] : score->lidar.objects) > 0;
}

/* As stairs: a step's precision holds from the recall of the step before. It ends where it has fallen to 0. */
static void draw_curve(const vn_chart *chart, const vn_curve *curve, vn_line line)
{
    vn_spot stairs[2 * VN_RECALL_STEPS];
    size_t count = 0;
    for (size_t step = 1; step <= VN_RECALL_STEPS && (count == 0 || stairs[count - 1].y > 0); step++) {
        stairs[count++] = (vn_spot){100.0 * (double)(step - 1) / VN_RECALL_STEPS, curve->precision[step]};
        if (curve->precision[step] > 0)
            stairs[count++] = (vn_spot){100.0 * (double)step / VN_RECALL_STEPS, curve->precision[step]};
    }
    vn_chart_draw_curve(chart, stairs, count, line);
}

/* A row of the table under a chart: a name, and three numbers or their titles. */
static void draw_row(const vn_chart *chart, size_t row, vn_colour colour, const char *const cells[4])
{
    const double y = chart->plot.top + chart->plot.height + 60 + 19 * (double)row;
    for (size_t i = 0; i < 4; i++) {
        const double x = chart->plot.left + (i ? chart->plot.width - 92 * (double)(3 - i) : 0);
        vn_canvas_write(chart->canvas, (vn_type){.size = 13, .colour = colour, .align = i > 0}, (vn_spot){x, y},
                        cells[i]);
    }
}

static void draw_panel(const vn_canvas *canvas, vn_area panel, const vn_scores *scores, const vn_class_score *score)
{
    const vn_area area = {panel.left, panel.top + 30, panel.width - 28, panel.height - 124};
    const vn_chart chart = {canvas, vn_chart_plot_in(area), .x = {0, 100, .title = "recall (%)"},
                            .y = {0, 100, .title = "precision (%)"}};
    vn_chart_draw_axes(&chart);

    char title[VN_NAME_SIZE + 32];
    snprintf(title, sizeof title, "%s, at IoU %g", score->name, score->iou);
    vn_canvas_write(canvas, (vn_type){.size = 16, .colour = VN_INK, .room = chart.plot.width},
                    (vn_spot){chart.plot.left, panel.top + 12}, title);
    draw_row(&chart, 0, VN_FAINT_INK, (const char *[]){"", "objects", "bird's-eye", "3D"});

    if (scores->kind == VN_METRIC_KITTI && score->kitti.objects[VN_MODERATE] <= VN_RECALL_STEPS)
        vn_canvas_write(canvas, (vn_type){.size = 12, .colour = VN_FAINT_INK, .align = 1},
                        vn_chart_place(&chart, (vn_spot){98, 5}), "too few objects to fill the metric's 40 steps");

    difficulty all[VN_DIFFICULTIES];
    for (size_t i = difficulties_of(scores, score, all); i-- > 0;) {
        const vn_colour colour = vn_series_colour(scores->kind == VN_METRIC_KITTI ? (i + 2) % VN_DIFFICULTIES : 0);
        draw_curve(&chart, all[i].curves[0], (vn_line){colour, 1.4, true});
        draw_curve(&chart, all[i].curves[1], (vn_line){colour, 2.2, false});

        char numbers[3][24];
        snprintf(numbers[0], sizeof numbers[0], "%zu", all[i].objects);
        snprintf(numbers[1], sizeof numbers[1], "%.2f", all[i].ap[0]);
        snprintf(numbers[2], sizeof numbers[2], "%.2f", all[i].ap[1]);
        draw_row(&chart, 1 + i, colour, (const char *[]){all[i].name, numbers[0], numbers[1], numbers[2]});
    }
}

static size_t width_for(size_t panels)
{
    return vn_max(vn_min(panels, MOST_COLUMNS) * PANEL_WIDTH, TITLE_WIDTH) + SIDE_MARGINS;
}

static size_t height_for(size_t panels)
{
    return vn_divide_up(panels, MOST_COLUMNS) * PANEL_HEIGHT + PAGE_MARGINS;
}

size_t vn_precision_recall_bytes(size_t class_count)
{
    return vn_canvas_bytes(width_for(class_count), height_for(class_count), VN_SYSTEM_FONT);
}

vn_status vn_precision_recall_save(const vn_scores *scores, const char *path, vn_error *error)
{
    const vn_class_score *shown[VN_MAX_CLASSES];
    size_t count = 0;
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++)
        if (has_objects(scores, score))
            shown[count++] = score;

    char remark[128];
    snprintf(remark, sizeof remark, "%s over %zu frame%s, %s", count ? "AP in percent" : "no labelled objects",
             scores->frame_count, vn_plural(scores->frame_count),
             scores->kind == VN_METRIC_KITTI ? "by KITTI's metric (R40)" : "in the lidar frame");
    vn_canvas canvas = vn_canvas_open(width_for(count), height_for(count), VN_SYSTEM_FONT);
    const vn_area body = vn_page_draw(&canvas, canvas.area, "Precision and recall", remark);

    for (size_t i = 0; i < count; i++) {
        const size_t row = i / MOST_COLUMNS;
        const vn_area panel = {body.left + (double)(i % MOST_COLUMNS) * PANEL_WIDTH,
                               body.top + (double)row * PANEL_HEIGHT, count > 1 ? PANEL_WIDTH : TITLE_WIDTH,
                               PANEL_HEIGHT};
        draw_panel(&canvas, panel, scores, shown[i]);
    }

    vn_legend legend = vn_legend_of(&canvas, canvas.area);
    vn_legend_add(&legend, (vn_line){VN_INK, 1.4, true}, "bird's-eye");
    vn_legend_add(&legend, (vn_line){VN_INK, 2.2, false}, "3D");
    const vn_status status = vn_canvas_save(&canvas, path, error);
    vn_canvas_close(&canvas);
    return status;
}
