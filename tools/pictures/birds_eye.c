#include "tools/pictures/birds_eye.h"

#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "core/points.h"
#include "datasets/checks/spread.h"
#include "tools/console.h"
#include "tools/pictures/chart.h"

enum {
    MOST_TAGS = 256,
    OUT_OF_RANGE_INK = 0x39404b,
    RANGE_INK = 0x66738a,
    OTHER_CLASS_INK = 0xcfa884,
};

typedef struct {
    vn_spot low, high;
} extent;

typedef struct {
    const vn_setting *setting;
    const vn_sight *sight;
    const vn_trail *trails;
    vn_mounting mounting;
    extent horizon; /* in metres. A box that reaches beyond it is left out, or all else would shrink to a dot */
    vn_chart chart;
    bool in_legend[VN_MAX_CLASSES + 1]; /* the last is for other names */
    vn_area tags[MOST_TAGS];
    size_t tag_count;
} view;

static bool is_in_range(const double *range, const vn_point *point)
{
    return !range || (point->x >= range[0] && point->y >= range[1] && point->z >= range[2] && point->x < range[3] &&
                      point->y < range[4] && point->z < range[5]);
}

static void widen(extent *e, double x, double y, double margin)
{
    e->low = (vn_spot){fmin(e->low.x, x - margin), fmin(e->low.y, y - margin)};
    e->high = (vn_spot){fmax(e->high.x, x + margin), fmax(e->high.y, y + margin)};
}

/* Takes in all but the outermost of the points that lie in `range`. False if those are under a quarter of the scan. */
static bool frame_points(const view *v, const double *range, extent *e)
{
    const vn_cloud *cloud = &v->sight->cloud;
    vn_spread xs = {0};
    vn_spread ys = {0};
    size_t finite = 0;
    for (size_t i = 0; i < cloud->count; i++) {
        const vn_point point = vn_point_to_model(&v->mounting, &cloud->points[i]);
        finite += vn_point_has_place(&point);
        if (vn_point_has_place(&point) && is_in_range(range, &point)) {
            vn_spread_add(&xs, point.x);
            vn_spread_add(&ys, point.y);
        }
    }
    if (xs.count == 0 || xs.count < finite / 4)
        return false;

    widen(e, vn_quantile(&xs, 0.01), vn_quantile(&ys, 0.04), 1);
    widen(e, vn_quantile(&xs, 0.99), vn_quantile(&ys, 0.96), 1);
    return true;
}

static size_t count_of(const vn_labels *labels)
{
    return labels ? labels->count : 0;
}

static double reach_of(const vn_box *box)
{
    return hypot((double)box->length, (double)box->width) / 2;
}

/* Gives the label's box in the model's frame. False if it is not to be drawn. */
static bool box_of(const view *v, const vn_label *label, vn_box *box)
{
    *box = vn_box_to_model(&v->mounting, &label->box);
    const double reach = reach_of(box);
    return !label->dont_care && box->x - reach > v->horizon.low.x && box->x + reach < v->horizon.high.x &&
           box->y - reach > v->horizon.low.y && box->y + reach < v->horizon.high.y;
}

/* Returns the number of boxes that lie beyond the horizon. */
static size_t frame_boxes(const view *v, const vn_labels *labels, extent *e)
{
    size_t beyond = 0;
    for (size_t i = 0; i < count_of(labels); i++) {
        vn_box box;
        if (box_of(v, &labels->items[i], &box))
            widen(e, box.x, box.y, reach_of(&box) + 2);
        else
            beyond += !labels->items[i].dont_care;
    }
    return beyond;
}

/* Makes the axes hold `e`, with a metre as long on one as on the other. */
static void set_axes(vn_chart *chart, extent e)
{
    const vn_area plot = chart->plot;
    const double metres_a_pixel = fmax((e.high.x - e.low.x) / plot.width, (e.high.y - e.low.y) / plot.height);
    const vn_spot half = {metres_a_pixel * plot.width / 2, metres_a_pixel * plot.height / 2};
    const vn_spot middle = {(e.low.x + e.high.x) / 2, (e.low.y + e.high.y) / 2};
    chart->x = (vn_axis){middle.x - half.x, middle.x + half.x, .title = "x, forward (m)"};
    chart->y = (vn_axis){middle.y - half.y, middle.y + half.y, .title = "y, left (m)"};
}

/* From slate at the ground to white at two metres above it. */
static vn_colour colour_of_height(double z)
{
    const double up = sqrt(fmin(fmax((z + VN_MODEL_HEIGHT - 0.15) / 2, 0), 1));
    return (vn_colour)(0x3d + 160 * up) << 16 | (vn_colour)(0x5c + 145 * up) << 8 | (vn_colour)(0x8a + 117 * up);
}

static void draw_points(const view *v)
{
    const vn_cloud *cloud = &v->sight->cloud;
    for (size_t i = 0; i < cloud->count; i++) {
        const vn_point point = vn_point_to_model(&v->mounting, &cloud->points[i]);
        const vn_colour colour = is_in_range(v->setting->range, &point) ? colour_of_height(point.z) : OUT_OF_RANGE_INK;
        if (vn_point_has_place(&point))
            vn_canvas_dot(v->chart.canvas, v->chart.plot, vn_chart_place(&v->chart, (vn_spot){point.x, point.y}),
                          colour);
    }
}

static const vn_line range_line = {RANGE_INK, 1, false};
static const vn_line label_line = {VN_INK, 1.2, true};

static void draw_sensor_and_range(const view *v)
{
    cairo_t *pen = v->chart.canvas->pen;
    const double *range = v->setting->range;
    if (range) {
        const vn_spot low = vn_chart_place(&v->chart, (vn_spot){range[0], range[1]});
        const vn_spot high = vn_chart_place(&v->chart, (vn_spot){range[3], range[4]});
        cairo_rectangle(pen, floor(low.x) + 0.5, floor(low.y) + 0.5, round(high.x - low.x), round(high.y - low.y));
        vn_canvas_stroke(v->chart.canvas, range_line);
    }

    const vn_spot sensor = vn_chart_place(&v->chart, (vn_spot){0, 0});
    cairo_move_to(pen, sensor.x + 8, sensor.y);
    cairo_line_to(pen, sensor.x - 6, sensor.y - 6);
    cairo_line_to(pen, sensor.x - 2, sensor.y);
    cairo_line_to(pen, sensor.x - 6, sensor.y + 6);
    vn_canvas_ink(v->chart.canvas, VN_INK, 1);
    cairo_fill(pen);
}

/* The pixel that lies so many metres ahead of the box's centre, and to its left. */
static vn_spot spot_on(const view *v, const vn_box *box, double ahead, double left)
{
    const double c = cosf(box->yaw);
    const double s = sinf(box->yaw);
    return vn_chart_place(&v->chart, (vn_spot){box->x + c * ahead - s * left, box->y + s * ahead + c * left});
}

static void trace(const view *v, const vn_box *box, const vn_spot *corners, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const vn_spot spot = spot_on(v, box, corners[i].x, corners[i].y);
        cairo_line_to(v->chart.canvas->pen, spot.x, spot.y);
    }
    cairo_close_path(v->chart.canvas->pen);
}

/* An outline, and an arrowhead on its front. */
static void draw_box(const view *v, const vn_box *box, vn_line line, double tint)
{
    const vn_canvas *canvas = v->chart.canvas;
    const double front = box->length / 2;
    const double side = box->width / 2;
    trace(v, box, (const vn_spot[]){{front, side}, {-front, side}, {-front, -side}, {front, -side}}, 4);
    vn_canvas_ink(canvas, line.colour, tint);
    cairo_fill_preserve(canvas->pen);
    vn_canvas_stroke(canvas, line);

    const double pixel = (v->chart.x.high - v->chart.x.low) / v->chart.plot.width;
    const double head = fmin(fmax(side / 2, 3.5 * pixel), 7 * pixel);
    if (line.dashed && box->length < 16 * pixel)
        return; /* two arrowheads would hide so small a box */

    trace(v, box, (const vn_spot[]){{front, head}, {front + 1.4 * head, 0}, {front, -head}}, 3);
    if (line.dashed)
        vn_canvas_stroke(canvas, (vn_line){line.colour, 1, false});
    else
        cairo_fill(canvas->pen);
}

static size_t class_of(const view *v, const vn_label *label)
{
    const size_t index = vn_class_find(&v->setting->classes, label->name);
    return index < v->setting->classes.count ? index : VN_MAX_CLASSES;
}

static double certainty_of(const vn_label *label)
{
    return fmin(fmax(label->score, 0), 1);
}

/* Weak detections are many, and must not drown the others. */
static vn_colour colour_of(const view *v, const vn_label *label)
{
    const size_t index = class_of(v, label);
    return vn_faded(index < VN_MAX_CLASSES ? vn_series_colour(index) : OTHER_CLASS_INK,
                    fmin(0.3 + 1.4 * certainty_of(label), 1));
}

/* Labels have their classes' colours only where they are the subject. Beside detections they are dashed. */
static const vn_labels *subject_of(const vn_sight *sight)
{
    return sight->found ? sight->found : sight->labels;
}

static void draw_boxes(const view *v, const vn_labels *labels)
{
    for (size_t i = count_of(labels); i-- > 0;) {
        const vn_label *label = &labels->items[i];
        const double certainty = certainty_of(label);
        vn_box box;
        if (!box_of(v, label, &box))
            continue;
        if (labels == subject_of(v->sight))
            draw_box(v, &box, (vn_line){colour_of(v, label), 0.7 + 1.5 * certainty, false}, 0.22 * certainty);
        else
            draw_box(v, &box, label_line, 0);
    }
}

static void draw_trails(const view *v)
{
    for (size_t i = 0; v->trails && i < count_of(v->sight->found); i++) {
        const vn_trail *trail = &v->trails[i];
        for (size_t age = 0; age < trail->count; age++) {
            const vn_point point = vn_point_to_model(&v->mounting, &trail->points[age]);
            const vn_spot spot = vn_chart_place(&v->chart, (vn_spot){point.x, point.y});
            cairo_line_to(v->chart.canvas->pen, spot.x, spot.y);
        }
        vn_canvas_stroke(v->chart.canvas, (vn_line){colour_of(v, &v->sight->found->items[i]), 2, false});
    }
}

static bool overlap(vn_area a, vn_area b)
{
    return a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height &&
           b.top < a.top + a.height;
}

/* The pixels that a box takes, with a little to spare. */
static vn_area area_of(const view *v, const vn_box *box)
{
    const vn_spot centre = spot_on(v, box, 0, 0);
    const vn_spot a = spot_on(v, box, box->length / 2, box->width / 2);
    const vn_spot b = spot_on(v, box, box->length / 2, -box->width / 2);
    const vn_spot half = {fmax(fabs(a.x - centre.x), fabs(b.x - centre.x)) + 2,
                          fmax(fabs(a.y - centre.y), fabs(b.y - centre.y)) + 2};
    return (vn_area){centre.x - half.x, centre.y - half.y, 2 * half.x, 2 * half.y};
}

static bool is_free(const view *v, vn_area area)
{
    const vn_area plot = v->chart.plot;
    bool clear = area.left >= plot.left && area.left + area.width <= plot.left + plot.width && area.top >= plot.top &&
                 area.top + area.height <= plot.top + plot.height;
    for (size_t i = 0; clear && i < v->tag_count; i++)
        clear = !overlap(area, v->tags[i]);
    return clear;
}

static bool covers_a_box(const view *v, vn_area area)
{
    const vn_labels *subject = subject_of(v->sight);
    for (size_t i = 0; i < vn_min(subject->count, MOST_TAGS); i++) {
        vn_box box;
        if (box_of(v, &subject->items[i], &box) && overlap(area, area_of(v, &box)))
            return true;
    }
    return false;
}

/* Writes above the box, below it or beside it: off other boxes if it can, and never over another tag. */
static void draw_tag(view *v, const vn_box *box, vn_colour colour, const char *text)
{
    const vn_type type = {.size = 13, .colour = colour, .room = 160};
    const double width = vn_canvas_measure(v->chart.canvas, type, text) + 4;
    const double height = 15;
    const vn_area at = area_of(v, box);
    const vn_spot centred = {at.left + (at.width - width) / 2, at.top + (at.height - height) / 2};
    const vn_spot places[] = {{centred.x, at.top - height - 1},
                              {centred.x, at.top + at.height + 1},
                              {at.left + at.width + 7, centred.y},
                              {at.left - width - 7, centred.y}};

    for (size_t i = 0; i < 2 * VN_COUNT(places); i++) {
        const vn_area area = {places[i % VN_COUNT(places)].x, places[i % VN_COUNT(places)].y, width, height};
        if (!is_free(v, area) || (i < VN_COUNT(places) && covers_a_box(v, area)))
            continue;
        v->tags[v->tag_count++] = area;
        vn_canvas_fill(v->chart.canvas, area, VN_PLOT_PAPER, 0.75);
        vn_canvas_write(v->chart.canvas, type, (vn_spot){area.left + 2, area.top + height / 2}, text);
        return;
    }
}

/* Scores or ids, and the names that the legend does not give. */
static void draw_tags(view *v, const vn_labels *labels)
{
    for (size_t i = 0; i < count_of(labels) && v->tag_count < MOST_TAGS; i++) {
        const vn_label *label = &labels->items[i];
        const bool subject = labels == subject_of(v->sight);
        const bool named = subject ? !v->in_legend[class_of(v, label)] : class_of(v, label) == VN_MAX_CLASSES;
        const bool scored = labels == v->sight->found;

        char text[VN_NAME_SIZE + 32];
        const int length = snprintf(text, sizeof text, "%s%s", named ? label->name : "", named && scored ? " " : "");
        if (scored && v->trails)
            snprintf(text + length, sizeof text - (size_t)length, "#%" PRIu64, v->trails[i].id);
        else if (scored)
            snprintf(text + length, sizeof text - (size_t)length, "%.2f", label->score);

        vn_box box;
        if (text[0] && box_of(v, label, &box))
            draw_tag(v, &box, subject ? colour_of(v, label) : VN_INK, text);
    }
}

static size_t count_objects(const vn_labels *labels, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < count_of(labels); i++)
        count += !labels->items[i].dont_care && (!name || vn_same_class(name, labels->items[i].name));
    return count;
}

static void draw_legend(view *v, vn_area page)
{
    const vn_sight *sight = v->sight;
    const vn_class_list *classes = &v->setting->classes;
    vn_legend legend = vn_legend_of(v->chart.canvas, page);
    char text[VN_NAME_SIZE + 32];
    if (sight->found && sight->labels) {
        snprintf(text, sizeof text, "labels (%zu)", count_objects(sight->labels, NULL));
        vn_legend_add(&legend, label_line, text);
    }

    for (size_t i = 0; i < vn_min(classes->count, VN_SERIES_COLOURS); i++) {
        const size_t count = count_objects(subject_of(sight), classes->names[i]);
        snprintf(text, sizeof text, "%s (%zu)", classes->names[i], count);
        v->in_legend[i] = count > 0 && vn_legend_add(&legend, (vn_line){vn_series_colour(i), 4, false}, text);
    }
    if (v->setting->range)
        vn_legend_add(&legend, range_line, "range");
}

static vn_area draw_title(const vn_canvas *canvas, vn_area page, const vn_sight *sight, size_t beyond)
{
    const size_t objects = count_objects(subject_of(sight), NULL);
    char too_far[64] = "";
    if (beyond)
        snprintf(too_far, sizeof too_far, "; too far out to draw: %zu", beyond);

    char remark[512];
    snprintf(remark, sizeof remark, "%zu point%s, %zu object%s %s%s%s%s", sight->cloud.count,
             vn_plural(sight->cloud.count), objects, vn_plural(objects), sight->found ? "found" : "labelled", too_far,
             sight->remark ? "; " : "", sight->remark ? sight->remark : "");
    return vn_page_draw(canvas, page, sight->name, remark);
}

void vn_birds_eye_draw(const vn_canvas *canvas, vn_area page, const vn_setting *setting, const vn_sight *sight)
{
    vn_birds_eye_draw_tracks(canvas, page, setting, sight, NULL);
}

void vn_birds_eye_draw_tracks(const vn_canvas *canvas, vn_area page, const vn_setting *setting, const vn_sight *sight,
                              const vn_trail *trails)
{
    view v = {setting, sight, trails, vn_mounting_of(&setting->sensor), .chart.canvas = canvas};
    extent shown = {{-2, -2}, {2, 2}}; /* the sensor */
    if (!frame_points(&v, setting->range, &shown))
        frame_points(&v, NULL, &shown);

    v.horizon = shown;
    widen(&v.horizon, 0, 0, fmax(200, 2 * (shown.high.x - shown.low.x + shown.high.y - shown.low.y)));
    const size_t beyond = frame_boxes(&v, sight->labels, &shown) + frame_boxes(&v, sight->found, &shown);

    v.chart.plot = vn_chart_plot_in(draw_title(canvas, page, sight, beyond));
    set_axes(&v.chart, shown);
    vn_chart_draw_axes(&v.chart);
    draw_legend(&v, page);
    draw_points(&v);

    vn_chart_clip(&v.chart);
    draw_sensor_and_range(&v);
    draw_trails(&v);
    draw_boxes(&v, sight->found);
    draw_boxes(&v, sight->labels);
    draw_tags(&v, sight->found);
    draw_tags(&v, sight->labels);
    cairo_restore(canvas->pen);
}
