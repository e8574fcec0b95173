#include "voxelnet/train/forecast.h"

#include <math.h>
#include <string.h>

#include "core/outliers.h"

/* By how much a frame that was not sampled may be expected to outdo the largest that was. */
static const double unseen_margin = 1.1;

static vn_status survey_frame(vn_forecast *forecast, const vn_frame_source *source, size_t index, vn_error *error)
{
    /* The frame with the most points must be among them, however late it comes. */
    uint64_t draw = index + 1 == forecast->frames && source->fullest_draw > index ? source->fullest_draw : index;
    vn_frame frame;
    VN_TRY(source->take(source->context, draw, &frame, error));

    vn_runner *runner = &forecast->runner;
    vn_point_counts counts;
    vn_voxeliser_clear(&runner->voxeliser);
    vn_voxeliser_add(&runner->voxeliser, &frame.cloud, vn_config_training_voxels(&forecast->model->config), &counts);

    size_t layouts = runner->executor.graph->layout_count;
    const size_t *rows = memcpy(forecast->rows + index * layouts, vn_runner_survey(runner), layouts * sizeof *rows);
    forecast->bytes[index] = vn_schedule_plan(&runner->executor.schedule, rows, 0);
    return VN_OK;
}

static size_t bytes_at(const void *forecast, size_t frame)
{
    return ((const vn_forecast *)forecast)->bytes[frame];
}

vn_status vn_forecast_create(vn_forecast *forecast, const vn_model *model, const vn_frame_source *source,
                             size_t threads, vn_error *error)
{
    *forecast = (vn_forecast){.model = model};
    forecast->complete = !source->augmented && source->frame_count <= VN_FORECAST_FRAMES;
    forecast->frames = forecast->complete ? source->frame_count : VN_FORECAST_FRAMES;

    vn_runner_options options = {
        .limits = vn_voxeliser_limits_of(&model->config, 1, source->max_points),
        .sensor = VN_KITTI_SENSOR,
        .threads = threads,
        .training = true,
    };
    VN_TRY(vn_runner_create(&forecast->runner, model, &options, error));
    forecast->rows =
        vn_pool_take(&forecast->pool, forecast->frames * model->network.graph.layout_count, sizeof(size_t));
    forecast->bytes = vn_pool_take(&forecast->pool, forecast->frames, sizeof(size_t));
    VN_TRY(vn_pool_status(&forecast->pool, error));

    for (size_t index = 0; index < forecast->frames; index++)
        VN_TRY(survey_frame(forecast, source, index, error));
    forecast->ordinary = vn_outlier_limit(bytes_at, forecast, forecast->frames);
    return VN_OK;
}

void vn_forecast_destroy(vn_forecast *forecast)
{
    vn_runner_destroy(&forecast->runner);
    vn_pool_free(&forecast->pool);
}

typedef struct {
    double mean, deviation, largest;
} spread;

static spread spread_of(const vn_forecast *forecast, size_t layout, size_t byte_limit)
{
    double count = 0;
    double sum = 0;
    double square_sum = 0;
    double largest = 0;
    for (size_t frame = 0; frame < forecast->frames; frame++) {
        double rows = (double)forecast->rows[frame * forecast->model->network.graph.layout_count + layout];
        if (forecast->bytes[frame] <= byte_limit) {
            count++;
            sum += rows;
            square_sum += rows * rows;
            largest = fmax(largest, rows);
        }
    }

    double mean = sum / count;
    return (spread){mean, sqrt(fmax(square_sum / count - mean * mean, 0)), largest};
}

/* A batch's rows are the sum of its frames'. The estimate has room for the largest frame among average ones, and never
 * for more than that frame in every place. */
static double largest_sum(spread frame, double batch)
{
    double likely = batch * frame.mean + 4 * frame.deviation * sqrt(batch);
    return fmin(fmax(likely, frame.largest + (batch - 1) * frame.mean), batch * frame.largest);
}

vn_rows vn_forecast_rows(const vn_forecast *forecast, size_t batch, vn_batch_kind kind)
{
    const vn_graph *graph = &forecast->model->network.graph;
    vn_rows rows = {{0}};
    for (size_t layout = 0; layout < graph->layout_count; layout++) {
        spread frame = spread_of(forecast, layout, kind == VN_LARGEST_BATCH ? SIZE_MAX : forecast->ordinary);
        frame.largest *= forecast->complete ? 1 : unseen_margin;

        rows.of[layout] =
            (size_t)ceil(kind == VN_MEAN_BATCH ? (double)batch * frame.mean : largest_sum(frame, (double)batch));
        if (layout != VN_POINTS_LAYOUT)
            rows.of[layout] = vn_min(rows.of[layout], vn_dense_sites(batch, graph->layouts[layout].extent).rows);
    }
    return rows;
}
