#include "tools/pictures/loss_curve.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tools/pictures/chart.h"

enum {
    WIDTH = 960,
    HEIGHT = 540,
    BINS = 120, /* of steps, each drawn as its mean */
    SERIES = 4, /* the log's columns after the step */
    SCORE_COLUMN = 10,
};

static const char *const series_names[SERIES] = {"loss", "score", "box", "direction"};

typedef struct {
    size_t steps_a_bin;
    struct {
        size_t count;
        double step, values[SERIES]; /* sums */
    } bins[BINS];
    vn_spot scores[1 + BINS]; /* the val AP at step 0, and the highest of each bin that has any */
    size_t score_count;
} history;

static void add_score(history *h, const char *row, size_t last_step)
{
    const char *cell = row;
    for (size_t column = 0; cell && column < SCORE_COLUMN; column++)
        cell = strchr(cell + 1, ',');

    char *end = NULL;
    const size_t step = strtoul(row, NULL, 10);
    const vn_spot score = {(double)step, cell ? strtod(cell + 1, &end) : NAN};
    if (!(score.y >= 0 && score.y <= 100) || end == cell + 1 || step > last_step)
        return;

    vn_spot *last = h->score_count ? &h->scores[h->score_count - 1] : NULL;
    if (!last || vn_divide_up(step, h->steps_a_bin) > vn_divide_up((size_t)last->x, h->steps_a_bin))
        h->scores[h->score_count++] = score;
    else if (score.y > last->y && score.x > last->x)
        *last = score;
}

/* Leaves out the header, skipped steps, and rows that have been tampered with. */
static void add_row(history *h, const char *row, size_t last_step)
{
    char *end = NULL;
    const size_t step = strtoul(row, &end, 10);
    double values[SERIES];
    for (size_t i = 0; i < SERIES; i++) {
        values[i] = *end == ',' ? strtod(end + 1, &end) : NAN;
        if (!isfinite((float)values[i]))
            return;
    }
    if (step == 0 || step > last_step || values[0] <= 0)
        return;

    const size_t bin = (step - 1) / h->steps_a_bin;
    h->bins[bin].count++;
    h->bins[bin].step += (double)step;
    for (size_t i = 0; i < SERIES; i++)
        h->bins[bin].values[i] += values[i];
}

static vn_status read_log(const vn_run *run, history *h, vn_error *error)
{
    FILE *log = fopen(run->log.text, "re");
    if (!log)
        return vn_io_error(run->log.text, "open", error);

    for (char row[512]; fgets(row, sizeof row, log);) {
        add_row(h, row, run->state.step);
        add_score(h, row, run->state.step);
    }
    const vn_status status = ferror(log) ? vn_io_error(run->log.text, "read", error) : VN_OK;
    fclose(log);
    return status;
}

/* Returns the number of bins that have steps. */
static size_t means_of(const history *h, size_t series, vn_spot means[BINS])
{
    size_t count = 0;
    for (size_t i = 0; i < BINS; i++) {
        const double steps = (double)h->bins[i].count;
        if (steps > 0)
            means[count++] = (vn_spot){h->bins[i].step / steps, h->bins[i].values[series] / steps};
    }
    return count;
}

/* It holds the whole loss, and its terms down to a hundredth of its least. */
static vn_axis loss_axis(const history *h)
{
    double least[SERIES] = {INFINITY, INFINITY, INFINITY, INFINITY};
    double most = 0;
    for (size_t series = 0; series < SERIES; series++) {
        vn_spot means[BINS];
        for (size_t i = 0, count = means_of(h, series, means); i < count; i++) {
            least[series] = fmin(least[series], means[i].y);
            most = fmax(most, means[i].y);
        }
    }

    const double low = fmax(fmin(fmin(least[0], least[1]), fmin(least[2], least[3])), fmax(least[0] / 100, 1e-30));
    return (vn_axis){most > low ? low / 1.3 : 0.1, most > low ? most * 1.3 : 10, "loss", .logarithmic = true};
}

static void mark_best(const vn_chart *chart, const vn_run_state *state, vn_legend *legend)
{
    const vn_line line = {VN_FAINT_INK, 1.2, true};
    const double step = (double)state->best_step;
    vn_chart_draw_curve(chart, (const vn_spot[]){{step, chart->y.low}, {step, chart->y.high}}, 2, line);

    char text[64];
    snprintf(text, sizeof text, "best on val: 3D AP %.2f", state->best_score);
    vn_legend_add(legend, line, text);
}

static void draw_scores(const vn_chart *losses, vn_area area, const history *h, const vn_run_state *state,
                        vn_legend *legend)
{
    vn_axis axis = {100, 0, "val 3D AP", .logarithmic = false};
    for (size_t i = 0; i < h->score_count; i++) {
        axis.low = fmin(axis.low, 5 * floor(h->scores[i].y / 5) - 0.5);
        axis.high = fmax(axis.high, 5 * floor(h->scores[i].y / 5) + 5.5);
    }

    const vn_chart chart = {losses->canvas, vn_chart_plot_in(area), losses->x, axis};
    const vn_line line = {vn_series_colour(SERIES - 1), 2, false};
    vn_chart_draw_axes(&chart);
    vn_chart_draw_curve(&chart, h->scores, h->score_count, line);
    for (size_t i = 0; i < h->score_count; i++)
        vn_chart_draw_curve(&chart, &h->scores[i], 1, (vn_line){line.colour, 6, false});
    vn_legend_add(legend, line, "val AP");
    mark_best(&chart, state, legend);
}

static void draw(const vn_canvas *canvas, const history *h, const vn_run_state *state)
{
    char remark[128];
    const int length = snprintf(remark, sizeof remark, "step %zu of %zu", state->step, state->steps);
    if (h->steps_a_bin > 1)
        snprintf(remark + length, sizeof remark - (size_t)length, ", in means of %zu steps", h->steps_a_bin);

    vn_area body = vn_page_draw(canvas, canvas->area, "Training loss", remark);
    body.width -= 12; /* for half of the last tick's number */
    const double below = h->score_count ? 0.38 * body.height : 0;
    body.height -= below;
    const double last = fmax((double)state->step, 1);
    const vn_axis steps = {state->start_scored ? -0.01 * last : 0, 1.01 * last, "step", .whole = true};
    const vn_chart chart = {canvas, vn_chart_plot_in(body), steps, loss_axis(h)};
    vn_chart_draw_axes(&chart);

    vn_legend legend = vn_legend_of(canvas, canvas->area);
    for (size_t series = 0; series < SERIES; series++) {
        vn_spot means[BINS];
        const size_t count = means_of(h, series, means);
        const vn_line line = {series ? vn_series_colour(series - 1) : VN_INK, series ? 1.5 : 2.4, false};
        vn_chart_draw_curve(&chart, means, count, (vn_line){line.colour, count > 1 ? line.width : 6, false});
        vn_legend_add(&legend, line, series_names[series]);
    }
    if (h->score_count)
        draw_scores(&chart, (vn_area){body.left, body.top + body.height, body.width, below}, h, state, &legend);
    else if (vn_run_has_best(state))
        mark_best(&chart, state, &legend);
}

size_t vn_loss_curve_bytes(void)
{
    return vn_canvas_bytes(WIDTH, HEIGHT, VN_BUILT_IN_FONT);
}

size_t vn_loss_curve_pixel_bytes(void)
{
    return sizeof(uint32_t) * WIDTH * HEIGHT;
}

vn_status vn_loss_curve_save(const vn_run *run, vn_error *error)
{
    history h = {.steps_a_bin = vn_max(vn_divide_up(run->state.step, BINS), 1)};
    vn_path path;
    VN_TRY(read_log(run, &h, error));
    VN_TRY(vn_path_format(&path, error, "%s/" VN_LOSS_CURVE_FILE, run->folder.text));

    vn_canvas canvas = vn_canvas_open(WIDTH, HEIGHT, VN_BUILT_IN_FONT);
    draw(&canvas, &h, &run->state);
    const vn_status status = vn_canvas_save(&canvas, path.text, error);
    vn_canvas_close(&canvas);
    return status;
}
