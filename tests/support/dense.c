#include "tests/support/dense.h"

#include <math.h>
#include <string.h>

#include "tests/support/testing.h"

enum {
    MAX_MEMBERS = 8 /* of a maximum */
};

size_t dense_sites(const dense_tensor *tensor)
{
    return tensor->samples * tensor->extent[VN_Z] * tensor->extent[VN_Y] * tensor->extent[VN_X];
}

size_t dense_size(const dense_tensor *tensor)
{
    return dense_sites(tensor) * tensor->channels;
}

static size_t site_at(const dense_tensor *tensor, size_t sample, size_t z, size_t y, size_t x)
{
    return ((sample * tensor->extent[VN_Z] + z) * tensor->extent[VN_Y] + y) * tensor->extent[VN_X] + x;
}

static bool is_active(const dense_tensor *tensor, size_t site)
{
    return !tensor->active || tensor->active[site];
}

static size_t voxel_count(const dense_network *network)
{
    return network->voxels.first_voxel[network->voxels.samples];
}

static size_t tap_count(const vn_window *window)
{
    return window->kernel[VN_Z] * window->kernel[VN_Y] * window->kernel[VN_X];
}

/* One layer, in one direction. Both directions add to what they write. */
typedef struct {
    dense_network *network;
    const dense_layer *layer;
    const dense_tensor *x, *y;
    bool backward;
} pass;

/* Layers that only move numbers. */

static void move(const pass *p, const dense_tensor *x, size_t from, size_t to)
{
    if (p->backward)
        x->gradients[from] += p->y->gradients[to];
    else
        p->y->values[to] += x->values[from];
}

static void move_site(const pass *p, size_t from, size_t to)
{
    for (size_t c = 0; c < p->x->channels; c++)
        move(p, p->x, from * p->x->channels + c, to * p->y->channels + c);
}

static void copy(const pass *p, const dense_tensor *x, size_t first_channel)
{
    for (size_t i = 0; i < dense_size(x); i++)
        move(p, x, i, i / x->channels * p->y->channels + first_channel + i % x->channels);
}

/* The first of the largest among some of x's numbers becomes y's number `to`. */
static void move_largest(const pass *p, const size_t *members, size_t count, size_t to)
{
    const double *x = p->x->values;
    size_t best = members[0];
    for (size_t i = 1; i < count; i++)
        best = x[members[i]] > x[best] ? members[i] : best;
    move(p, p->x, best, to);

    for (size_t i = 0; i < count; i++)
        if (x[members[i]] < x[best])
            p->network->margin = fmin(p->network->margin, x[best] - x[members[i]]);
}

static void maximum(const pass *p)
{
    const uint32_t *first_point = p->network->voxels.first_point;
    size_t channels = p->x->channels;

    for (size_t to = 0; to < dense_size(p->y); to++) {
        size_t members[MAX_MEMBERS] = {0};
        size_t count = first_point[to / channels + 1] - first_point[to / channels];
        assert_in_range(count, 1, MAX_MEMBERS);
        for (size_t i = 0; i < count; i++)
            members[i] = (first_point[to / channels] + i) * channels + to % channels;
        move_largest(p, members, count, to);
    }
}

static void max_pool(const pass *p)
{
    const size_t *fine = p->x->extent;
    const size_t *coarse = p->y->extent;
    size_t channels = p->x->channels;

    for (size_t to = 0; to < dense_size(p->y); to++) {
        size_t line = to / channels / coarse[VN_X];
        size_t sample = line / coarse[VN_Y] / coarse[VN_Z];
        size_t members[MAX_MEMBERS] = {0};
        size_t count = 0;
        for (size_t corner = 0; corner < 8; corner++) {
            size_t z = 2 * (line / coarse[VN_Y] % coarse[VN_Z]) + corner / 4;
            size_t y = 2 * (line % coarse[VN_Y]) + corner / 2 % 2;
            size_t x = 2 * (to / channels % coarse[VN_X]) + corner % 2;
            if (z < fine[VN_Z] && y < fine[VN_Y] && x < fine[VN_X])
                members[count++] = site_at(p->x, sample, z, y, x) * channels + to % channels;
        }
        move_largest(p, members, count, to);
    }
}

static void broadcast(const pass *p)
{
    const uint32_t *first_point = p->network->voxels.first_point;
    for (size_t voxel = 0; voxel < voxel_count(p->network); voxel++)
        for (size_t point = first_point[voxel]; point < first_point[voxel + 1]; point++)
            move_site(p, voxel, point);
}

static void scatter(const pass *p)
{
    const vn_voxels *voxels = &p->network->voxels;
    size_t cells = dense_sites(p->y) / voxels->samples;
    for (size_t sample = 0; sample < voxels->samples; sample++) {
        for (size_t voxel = voxels->first_voxel[sample]; voxel < voxels->first_voxel[sample + 1]; voxel++) {
            move_site(p, voxel, sample * cells + voxels->cells[voxel]);
            p->y->active[sample * cells + voxels->cells[voxel]] = true;
        }
    }
}

static void fold(const pass *p)
{
    size_t depth = p->x->extent[VN_Z];
    size_t area = p->x->extent[VN_Y] * p->x->extent[VN_X];
    for (size_t site = 0; site < dense_sites(p->x); site++) {
        size_t z = site / area % depth;
        size_t flat_site = site / area / depth * area + site % area;
        for (size_t c = 0; c < p->x->channels; c++)
            move(p, p->x, site * p->x->channels + c, flat_site * p->y->channels + c * depth + z);
    }
}

/* An exact zero is no kink: it comes of zeros, which float32 has too. */
static void relu(const pass *p)
{
    for (size_t i = 0; i < dense_size(p->x); i++) {
        if (p->x->values[i] > 0)
            move(p, p->x, i, i);
        if (p->x->values[i] != 0)
            p->network->margin = fmin(p->network->margin, fabs(p->x->values[i]));
    }
}

/* Convolution. */

static void multiply(const pass *p, size_t from, size_t to, size_t tap)
{
    size_t inputs = p->x->channels;
    size_t outputs = p->y->channels;
    size_t taps = tap_count(&p->layer->window);
    size_t input_step = p->layer->window.transposed ? outputs * taps : taps;
    size_t output_step = p->layer->window.transposed ? taps : inputs * taps;
    const double *weights = p->network->parameters + p->layer->parameters + tap;
    double *weight_gradients = p->network->gradients + p->layer->parameters + tap;
    const double *x = p->x->values + from * inputs;
    double *dx = p->x->gradients + from * inputs;
    if (p->layer->reach == VN_ACTIVE_ONLY && p->y->active)
        p->y->active[to] |= is_active(p->x, from);

    for (size_t o = 0; o < outputs; o++) {
        if (p->backward) {
            double dy = p->y->gradients[to * outputs + o];
            for (size_t i = 0; i < inputs; i++) {
                dx[i] += dy * weights[o * output_step + i * input_step];
                weight_gradients[o * output_step + i * input_step] += dy * x[i];
            }
        } else {
            double sum = 0;
            for (size_t i = 0; i < inputs; i++)
                sum += x[i] * weights[o * output_step + i * input_step];
            p->y->values[to * outputs + o] += sum;
        }
    }
}

/* Lays the window of one site of the coarse grid over the fine one. The coarse grid is the output, unless the
 * convolution is transposed. Coordinates in the padding wrap around to huge ones. */
static void lay_window(const pass *p, const dense_tensor *coarse, const dense_tensor *fine, size_t site)
{
    const vn_window *window = &p->layer->window;
    size_t corner[VN_AXES];
    size_t sample = site;
    for (size_t axis = VN_AXES; axis-- > 0; sample /= coarse->extent[axis])
        corner[axis] = sample % coarse->extent[axis] * window->stride[axis] - window->padding[axis];

    size_t tap = 0;
    for (size_t z = corner[VN_Z]; z != corner[VN_Z] + window->kernel[VN_Z]; z++) {
        for (size_t y = corner[VN_Y]; y != corner[VN_Y] + window->kernel[VN_Y]; y++) {
            for (size_t x = corner[VN_X]; x != corner[VN_X] + window->kernel[VN_X]; x++, tap++) {
                if (z >= fine->extent[VN_Z] || y >= fine->extent[VN_Y] || x >= fine->extent[VN_X])
                    continue;
                size_t under = site_at(fine, sample, z, y, x);
                multiply(p, coarse == p->x ? site : under, coarse == p->x ? under : site, tap);
            }
        }
    }
}

static void convolve(const pass *p)
{
    const dense_tensor *coarse = p->layer->window.transposed ? p->x : p->y;
    const dense_tensor *fine = p->layer->window.transposed ? p->y : p->x;
    for (size_t site = 0; site < dense_sites(coarse); site++)
        lay_window(p, coarse, fine, site);

    size_t bias = p->layer->parameters + p->layer->parameter_count - p->y->channels;
    for (size_t i = 0; p->layer->biased && i < dense_size(p->y); i++) {
        if (p->backward)
            p->network->gradients[bias + i % p->y->channels] += p->y->gradients[i];
        else
            p->y->values[i] += p->network->parameters[bias + i % p->y->channels];
    }
}

/* Norms. */

/* What is normalised together: one channel of the active sites from `first` to before `end`. */
typedef struct {
    size_t channel, first, end;
} group;

typedef struct {
    double count, mean, variance;
} moments;

static moments moments_of(const dense_tensor *x, group g)
{
    moments result = {0};
    for (size_t site = g.first; site < g.end; site++) {
        result.count += is_active(x, site);
        result.mean += is_active(x, site) * x->values[site * x->channels + g.channel];
    }
    result.mean /= fmax(result.count, 1);

    for (size_t site = g.first; site < g.end; site++) {
        double offset = x->values[site * x->channels + g.channel] - result.mean;
        result.variance += is_active(x, site) * offset * offset;
    }
    result.variance /= fmax(result.count, 1);
    return result;
}

static void norm_forward(const pass *p, group g)
{
    dense_network *network = p->network;
    size_t channels = p->x->channels;
    const double *affine = network->parameters + p->layer->parameters + g.channel;
    const double *running = network->statistics + p->layer->statistics + g.channel;
    moments m = network->training || p->layer->kind == DENSE_INSTANCE_NORM
                    ? moments_of(p->x, g)
                    : (moments){.mean = running[0], .variance = running[channels]};
    double deviation = sqrt(m.variance + network->epsilon);

    for (size_t site = g.first; site < g.end; site++) {
        size_t i = site * channels + g.channel;
        double y = (p->x->values[i] - m.mean) / deviation * affine[0] + affine[channels];
        p->y->values[i] += p->layer->without_relu ? y : fmax(y, 0);
        if (is_active(p->x, site) && !p->layer->without_relu)
            network->margin = fmin(network->margin, fabs(y));
    }
}

static void norm_backward(const pass *p, group g)
{
    size_t channels = p->x->channels;
    size_t weight = p->layer->parameters + g.channel;
    moments m = moments_of(p->x, g);
    double deviation = sqrt(m.variance + p->network->epsilon);

    double weight_gradient = 0;
    double bias_gradient = 0;
    for (size_t i = g.first * channels + g.channel; i < g.end * channels; i += channels) {
        double dy = p->layer->without_relu || p->y->values[i] > 0 ? p->y->gradients[i] : 0;
        weight_gradient += dy * (p->x->values[i] - m.mean) / deviation;
        bias_gradient += dy;
    }
    p->network->gradients[weight] += weight_gradient;
    p->network->gradients[weight + channels] += bias_gradient;

    for (size_t i = g.first * channels + g.channel; i < g.end * channels; i += channels) {
        double dy = p->layer->without_relu || p->y->values[i] > 0 ? p->y->gradients[i] : 0;
        double through_moments = bias_gradient + weight_gradient * (p->x->values[i] - m.mean) / deviation;
        p->x->gradients[i] += p->network->parameters[weight] / deviation * (dy - through_moments / fmax(m.count, 1));
    }
}

static void normalise(const pass *p, size_t parts)
{
    size_t sites = dense_sites(p->x) / parts;
    for (size_t part = 0; part < parts; part++)
        for (size_t c = 0; c < p->x->channels; c++)
            (p->backward ? norm_backward : norm_forward)(p, (group){c, part * sites, (part + 1) * sites});
}

void dense_track(dense_network *network)
{
    for (const dense_layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
        const dense_tensor *x = &network->tensors[layer->input];
        for (size_t c = 0; layer->kind == DENSE_NORM && c < x->channels; c++) {
            moments m = moments_of(x, (group){c, 0, dense_sites(x)});
            if (m.count < 2)
                continue;
            double *mean = &network->statistics[layer->statistics + c];
            double *variance = mean + x->channels;
            *mean = (1 - network->momentum) * *mean + network->momentum * m.mean;
            *variance = (1 - network->momentum) * *variance + network->momentum * m.variance * m.count / (m.count - 1);
        }
    }
}

/* The network. */

static void mask(const dense_tensor *tensor, double *numbers)
{
    for (size_t site = 0; tensor->active && site < dense_sites(tensor); site++)
        if (!tensor->active[site])
            memset(numbers + site * tensor->channels, 0, tensor->channels * sizeof *numbers);
}

static void run_layer(dense_network *network, size_t index, bool backward)
{
    const dense_layer *layer = &network->layers[index];
    const pass p = {network, layer, &network->tensors[layer->input], &network->tensors[index + 1], backward};

    switch (layer->kind) {
    case DENSE_CONVOLUTION:
        convolve(&p);
        break;
    case DENSE_NORM:
        normalise(&p, 1);
        break;
    case DENSE_INSTANCE_NORM:
        normalise(&p, p.x->samples);
        break;
    case DENSE_POOL:
        max_pool(&p);
        break;
    case DENSE_MAXIMUM:
        maximum(&p);
        break;
    case DENSE_BROADCAST:
        broadcast(&p);
        break;
    case DENSE_SCATTER:
        scatter(&p);
        break;
    case DENSE_COPY:
        copy(&p, p.x, 0);
        break;
    case DENSE_CONCATENATE:
        copy(&p, p.x, 0);
        copy(&p, &network->tensors[layer->second], p.x->channels);
        break;
    case DENSE_SUM:
        copy(&p, p.x, 0);
        copy(&p, &network->tensors[layer->second], 0);
        break;
    case DENSE_RELU:
        relu(&p);
        break;
    case DENSE_FOLD:
        fold(&p);
        break;
    }
    if (layer->onto)
        copy(&p, &network->tensors[layer->onto], 0);
}

void dense_forward(dense_network *network)
{
    network->margin = INFINITY;
    for (size_t i = 0; i < network->layer_count; i++) {
        memset(network->tensors[i + 1].values, 0, dense_size(&network->tensors[i + 1]) * sizeof(double));
        run_layer(network, i, false);
        mask(&network->tensors[i + 1], network->tensors[i + 1].values);
    }
}

void dense_backward(dense_network *network)
{
    memset(network->gradients, 0, network->parameter_count * sizeof(double));
    for (size_t i = 0; i < network->layer_count; i++)
        memset(network->tensors[i].gradients, 0, dense_size(&network->tensors[i]) * sizeof(double));

    for (size_t i = network->layer_count; i-- > 0;) {
        mask(&network->tensors[i + 1], network->tensors[i + 1].gradients);
        run_layer(network, i, true);
    }
}

static dense_tensor list_of(size_t length, size_t channels)
{
    return (dense_tensor){.samples = 1, .extent = {1, 1, length}, .channels = channels};
}

static dense_tensor shape_after(const dense_network *network, const dense_layer *layer)
{
    dense_tensor y = network->tensors[layer->input];
    const vn_window *w = &layer->window;

    switch (layer->kind) {
    case DENSE_CONVOLUTION:
        if (layer->reach == VN_GIVEN_SITES)
            y = network->tensors[layer->like];
        y.channels = layer->channels;
        for (size_t a = 0; layer->reach != VN_GIVEN_SITES && a < VN_AXES; a++)
            y.extent[a] = w->transposed
                              ? (y.extent[a] - 1) * w->stride[a] + w->kernel[a] - 2 * w->padding[a]
                              : (y.extent[a] + 2 * w->padding[a] + w->stride[a] - w->kernel[a]) / w->stride[a];
        break;
    case DENSE_POOL:
        for (size_t a = 0; a < VN_AXES; a++)
            y.extent[a] = (y.extent[a] + 1) / 2;
        break;
    case DENSE_MAXIMUM:
        return list_of(voxel_count(network), y.channels);
    case DENSE_BROADCAST:
        return list_of(dense_sites(&network->tensors[0]), y.channels);
    case DENSE_SCATTER:
        y.samples = network->voxels.samples;
        memcpy(y.extent, network->grid, sizeof y.extent);
        break;
    case DENSE_CONCATENATE:
        y.channels += network->tensors[layer->second].channels;
        break;
    case DENSE_FOLD:
        y.channels *= y.extent[VN_Z];
        y.extent[VN_Z] = 1;
        break;
    case DENSE_NORM:
    case DENSE_INSTANCE_NORM:
    case DENSE_COPY:
    case DENSE_SUM:
    case DENSE_RELU:
        break;
    }
    return y;
}

/* A new mask is filled by the first forward pass. */
static bool *mask_after(dense_network *network, const dense_layer *layer, size_t sites)
{
    bool *given = network->tensors[layer->reach == VN_GIVEN_SITES ? layer->like : layer->input].active;
    if (layer->kind == DENSE_SCATTER || (layer->reach == VN_ACTIVE_ONLY && given))
        return vn_pool_take(&network->pool, sites, sizeof(bool));
    bool keeps = layer->kind == DENSE_NORM || layer->kind == DENSE_SUM || layer->kind == DENSE_RELU ||
                 layer->kind == DENSE_CONCATENATE;
    return keeps || layer->reach == VN_GIVEN_SITES ? given : NULL;
}

static dense_tensor stored(dense_network *network, dense_tensor shape)
{
    shape.values = vn_pool_take(&network->pool, dense_size(&shape), sizeof(double));
    shape.gradients = vn_pool_take(&network->pool, dense_size(&shape), sizeof(double));
    assert_false(network->pool.failed);
    return shape;
}

size_t dense_add(dense_network *network, dense_layer layer)
{
    size_t inputs = network->tensors[layer.input].channels;
    layer.parameters = network->parameter_count;
    layer.statistics = network->statistic_count;
    if (layer.kind == DENSE_CONVOLUTION)
        layer.parameter_count = (inputs * tap_count(&layer.window) + layer.biased) * layer.channels;
    if (layer.kind == DENSE_NORM || layer.kind == DENSE_INSTANCE_NORM) {
        layer.parameter_count = 2 * inputs;
        network->statistic_count += 2 * inputs;
    }
    network->parameter_count += layer.parameter_count;

    assert_in_range(network->layer_count, 0, DENSE_MAX_LAYERS - 1);
    assert_in_range(network->parameter_count, 0, DENSE_MAX_PARAMETERS);
    assert_in_range(network->statistic_count, 0, DENSE_MAX_STATISTICS);
    network->layers[network->layer_count++] = layer;
    dense_tensor output = shape_after(network, &layer);
    output.active = mask_after(network, &layer, dense_sites(&output));
    network->tensors[network->layer_count] = stored(network, output);
    return network->layer_count;
}

void dense_start(dense_network *network, vn_layout_kind input, const vn_voxels *voxels, const size_t grid[VN_AXES],
                 size_t channels)
{
    *network = (dense_network){.voxels = *voxels, .grid = {grid[VN_Z], grid[VN_Y], grid[VN_X]}};
    network->parameters = vn_pool_take(&network->pool, DENSE_MAX_PARAMETERS, sizeof(double));
    network->gradients = vn_pool_take(&network->pool, DENSE_MAX_PARAMETERS, sizeof(double));
    network->statistics = vn_pool_take(&network->pool, DENSE_MAX_STATISTICS, sizeof(double));

    dense_tensor shape = {voxels->samples, {grid[VN_Z], grid[VN_Y], grid[VN_X]}, .channels = channels};
    if (input == VN_LAYOUT_POINTS)
        shape = list_of(voxels->first_point[voxel_count(network)], channels);
    if (input == VN_LAYOUT_VOXELS)
        shape = list_of(voxel_count(network), channels);
    network->tensors[0] = stored(network, shape);
}

void dense_free(dense_network *network)
{
    vn_pool_free(&network->pool);
}
