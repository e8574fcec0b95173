/* The lowest point of each cell of a polar grid is a candidate, so walls and cars weigh no more than the ground at
 * their feet. Planes through random triples compete for the candidates (RANSAC). The scan is then levelled by the best,
 * so that what follows does not depend on the sensor's tilt, and the plane is refined by iteratively reweighted least
 * squares. Last, it must prove to be a surface, and not a line that one beam draws on the walls. */
#include "core/ground.h"

#include <math.h>

#include "core/random.h"
#include "core/scan_sample.h"

enum {
    SECTORS = 64,
    RINGS = 28, /* four to each doubling of the range, from 0.5 m to 64 m */
    CELLS = SECTORS * RINGS,
    TRIALS = 192,
    MAX_VOTERS = 256,
    MOST_SAY = 16,
    REFITS = 12,
    MIN_POINTS = 64,
    MIN_SUPPORT = 12, /* cells */
    MIN_CEILING = 24,
};

static const float nearest_ring = 0.5F;
static const float steepest = 0.7F; /* rise over run */
static const float min_approval = 0.12F;
static const float lowest_level = -10;
static const float highest_level = 0.7F; /* above the sensor, for scans whose origin is on the ground */

typedef struct {
    float x, y, z;
} position;

typedef struct {
    float level, slope_x, slope_y;
} plane;

/* A sample of a scan, turned so that the sensor is at the origin and z is thought to be up. */
typedef struct {
    const vn_points *points;
    size_t count;
    vn_mounting levelling;
} view;

typedef struct {
    position points[CELLS];
    size_t count;
} candidates;

static view view_of(const vn_points *points, const vn_sensor *sensor)
{
    view scan = {points, vn_scan_sample_count(points), vn_mounting_of(sensor)};
    scan.levelling.lift = 0;
    return scan;
}

/* CELLS for a point that is off the grid or not finite. */
static size_t cell_of(position point)
{
    /* A float's exponent and first bit of mantissa are a logarithm in steps of a half. */
    float square = (point.x * point.x + point.y * point.y) / (nearest_ring * nearest_ring);
    uint32_t bits;
    memcpy(&bits, &square, sizeof bits);
    uint32_t ring = (bits >> 22) - 2 * 127;
    if (ring >= RINGS || !isfinite(point.z))
        return CELLS;

    /* Sectors are equal steps round a diamond. */
    float quarters = 1 - point.x / (fabsf(point.x) + fabsf(point.y));
    return ring * SECTORS + (uint32_t)((point.y < 0 ? 4 - quarters : quarters) * SECTORS / 4) % SECTORS;
}

/* Reads point `i` of the sample, and gives its cell. */
static inline size_t read_point(const view *scan, size_t i, position *point)
{
    vn_point stored = vn_scan_sample_at(scan->points, i);
    vn_point turned = vn_point_to_model(&scan->levelling, &stored);
    *point = (position){turned.x, turned.y, turned.z};
    return cell_of(*point);
}

/* Returns how many points lay on the grid. */
static size_t gather(const view *scan, candidates *lowest)
{
    for (size_t cell = 0; cell < CELLS; cell++)
        lowest->points[cell].z = INFINITY;

    size_t on_grid = 0;
    for (size_t i = 0; i < scan->count; i++) {
        position point;
        size_t cell = read_point(scan, i, &point);
        on_grid += cell < CELLS;
        if (cell < CELLS && point.z < lowest->points[cell].z)
            lowest->points[cell] = point;
    }

    lowest->count = 0;
    for (size_t cell = 0; cell < CELLS; cell++)
        if (lowest->points[cell].z < INFINITY)
            lowest->points[lowest->count++] = lowest->points[cell];
    return on_grid;
}

static float height_above(const plane *ground, position point)
{
    return point.z - (ground->level + ground->slope_x * point.x + ground->slope_y * point.y);
}

static float range_of(position point)
{
    return sqrtf(point.x * point.x + point.y * point.y);
}

/* How far real ground strays from a plane, in metres: roads are crowned, and their grade changes. */
static float roughness_at(position point)
{
    return 0.1F + 0.003F * range_of(point);
}

/* The weighted sums of least squares. */
typedef struct {
    double weight, x, y, z, xx, xy, yy, xz, yz;
} moments;

static void add(moments *sum, position point, double weight)
{
    double x = weight * point.x;
    double y = weight * point.y;
    sum->weight += weight;
    sum->x += x;
    sum->y += y;
    sum->z += weight * point.z;
    sum->xx += x * point.x;
    sum->xy += x * point.y;
    sum->yy += y * point.y;
    sum->xz += x * point.z;
    sum->yz += y * point.z;
}

/* False if the points lie along a line, or the plane is no ground. */
static bool fit(const moments *sum, plane *ground)
{
    double x = sum->x / sum->weight;
    double y = sum->y / sum->weight;
    double xx = sum->xx - x * sum->x;
    double xy = sum->xy - x * sum->y;
    double yy = sum->yy - y * sum->y;
    double xz = sum->xz - x * sum->z;
    double yz = sum->yz - y * sum->z;
    double determinant = xx * yy - xy * xy;
    if (!(determinant > 1e-3 * (xx + yy) * (xx + yy)))
        return false;

    double slope_x = (xz * yy - yz * xy) / determinant;
    double slope_y = (yz * xx - xz * xy) / determinant;
    double level = sum->z / sum->weight - slope_x * x - slope_y * y;
    double secant = sqrt(1 + slope_x * slope_x + slope_y * slope_y);
    if (!(secant * secant <= 1 + steepest * steepest && level >= lowest_level * secant &&
          level <= highest_level * secant))
        return false;

    *ground = (plane){(float)level, (float)slope_x, (float)slope_y};
    return true;
}

/* Near candidates have less say, as the roof of the sensor's own vehicle may fill more cells than the ground. */
static int say_of(position point)
{
    int metres = (int)range_of(point);
    return 1 + (metres < MOST_SAY ? metres : MOST_SAY - 1);
}

/* From -1 to 1. Candidates on the plane speak for it, and those well under it against it: a car's roof is flat too. */
static float approval_of(const plane *ground, const candidates *lowest)
{
    int votes = 0;
    int cast = 0;
    const size_t step = vn_divide_up(lowest->count, MAX_VOTERS);
    for (size_t i = 0; i < lowest->count; i += step) {
        float height = height_above(ground, lowest->points[i]);
        float roughness = roughness_at(lowest->points[i]);
        int say = say_of(lowest->points[i]);
        votes += say * ((fabsf(height) <= roughness) - (height < -4 * roughness));
        cast += say;
    }
    return (float)votes / (float)cast;
}

/* A candidate, with a chance in proportion to its say. */
static position draw(const candidates *lowest, vn_random *random)
{
    position point;
    do
        point = lowest->points[vn_random_below(random, lowest->count)];
    while ((int)vn_random_below(random, MOST_SAY) >= say_of(point));
    return point;
}

static bool search(const candidates *lowest, plane *best)
{
    vn_random random = vn_random_stream(0, "ground", 0);
    float most = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        moments triple = {0};
        for (size_t i = 0; i < 3; i++)
            add(&triple, draw(lowest, &random), 1);

        plane ground;
        float approval = fit(&triple, &ground) ? approval_of(&ground, lowest) : 0;
        if (approval > most) {
            most = approval;
            *best = ground;
        }
    }
    return most > 0;
}

/* Tukey's biweight, which is smooth, so that like scans give like planes. It reaches further under the plane than over
 * it, where the undersides of things are. Far candidates have great leverage and are less often ground. */
static double weight_of(const plane *ground, position point, float width)
{
    const float half_weight_range = 30;
    float height = height_above(ground, point);
    float miss = height / ((height < 0 ? 1.5F : 1) * width * roughness_at(point));
    float closeness = fabsf(miss) < 1 ? 1 - miss * miss : 0;
    float range = range_of(point) / half_weight_range;
    return closeness * closeness / (1 + range * range);
}

/* It starts wide, to forget which triple won. */
static bool refine(const candidates *lowest, plane *ground)
{
    for (size_t round = 0; round < REFITS; round++) {
        float width = fmaxf(2.5F, 6 - 0.5F * (float)round);
        moments sum = {0};
        for (size_t i = 0; i < lowest->count; i++)
            add(&sum, lowest->points[i], weight_of(ground, lowest->points[i], width));
        if (!fit(&sum, ground))
            return false;
    }
    return true;
}

/* The wide fit lies between a road and its pavements. A narrow one, of the level alone, settles on the larger. */
static void settle(const candidates *lowest, plane *ground)
{
    double weights = 0;
    double heights = 0;
    for (size_t i = 0; i < lowest->count; i++) {
        double weight = weight_of(ground, lowest->points[i], 1);
        weights += weight;
        heights += weight * height_above(ground, lowest->points[i]);
    }
    if (weights > 0)
        ground->level += (float)(heights / weights);
}

/* The cells in which the plane is a surface: more points lie on it than in the metre or so beside it, on the side
 * `facing` (1 for above, -1 for below). That is so of a floor, and not of a slice through walls or bushes. */
static size_t surface_cells(const view *scan, const plane *surface, float facing)
{
    const float beside = 1.3F;
    int16_t lead[CELLS] = {0};
    for (size_t i = 0; i < scan->count; i++) {
        position point;
        size_t cell = read_point(scan, i, &point);
        if (cell == CELLS)
            continue;

        float height = facing * height_above(surface, point);
        if (fabsf(height) <= roughness_at(point))
            lead[cell]++;
        else if (fabsf(height) <= beside)
            lead[cell]--;
    }

    size_t cells = 0;
    for (size_t cell = 0; cell < CELLS; cell++)
        cells += lead[cell] > 1; /* a lone point shows nothing */
    return cells;
}

/* Only one height is tried: that which the most points overhead share. A ceiling hides what is beyond it. */
static bool has_ceiling(const view *scan, const plane *ground)
{
    enum {
        LAYERS = 100
    };
    const float layer_depth = 0.1F;
    const float headroom = fmaxf(2, 0.2F - ground->level);
    size_t layers[LAYERS] = {0};
    size_t fullest = 0;
    for (size_t i = 0; i < scan->count; i++) {
        position point;
        size_t cell = read_point(scan, i, &point);
        float layer = (height_above(ground, point) - headroom) / layer_depth;
        if (cell < CELLS && layer >= 0 && layer < LAYERS && ++layers[(size_t)layer] > layers[fullest])
            fullest = (size_t)layer;
    }

    size_t beyond = 0;
    for (size_t layer = fullest + 3; layer < LAYERS; layer++)
        beyond += layers[layer];

    plane ceiling = *ground;
    ceiling.level += headroom + ((float)fullest + 0.5F) * layer_depth;
    return layers[fullest] > beyond && surface_cells(scan, &ceiling, -1) >= MIN_CEILING;
}

/* Most lidars look too little upwards to see a room's ceiling. But its walls stop every level beam, and soon. */
static bool is_walled_in(const view *scan)
{
    const float far = 32;
    bool stopped[SECTORS] = {false};
    size_t beyond = 0;
    for (size_t i = 0; i < scan->count; i++) {
        position point;
        size_t cell = read_point(scan, i, &point);
        beyond += range_of(point) > far;
        if (cell < CELLS && point.z >= 0)
            stopped[cell % SECTORS] = true;
    }

    size_t open = 0;
    for (size_t sector = 0; sector < SECTORS; sector++)
        open += !stopped[sector];
    return open <= SECTORS / 16 && beyond <= scan->count / 1000;
}

static vn_ground_plane in_sensor_frame(const view *scan, const plane *ground)
{
    const float(*r)[3] = scan->levelling.rotation;
    double secant = sqrt(1.0 + ground->slope_x * ground->slope_x + ground->slope_y * ground->slope_y);
    vn_ground_plane found = {.height = -ground->level / secant};
    for (size_t axis = 0; axis < 3; axis++)
        found.up[axis] = (r[2][axis] - ground->slope_x * r[0][axis] - ground->slope_y * r[1][axis]) / secant;
    return found;
}

vn_ground_plane vn_ground_plane_of(const vn_points *points, const vn_sensor *sensor)
{
    const vn_ground_plane none = {.outcome = VN_GROUND_NO_LEVEL_SURFACE};
    candidates lowest;
    plane ground = {0};
    view scan = view_of(points, sensor);
    if (gather(&scan, &lowest) < MIN_POINTS)
        return (vn_ground_plane){.outcome = VN_GROUND_TOO_FEW_POINTS};
    if (!search(&lowest, &ground))
        return none;

    const vn_ground_plane rough = in_sensor_frame(&scan, &ground);
    vn_sensor levelled = *sensor;
    vn_sensor_level(&levelled, rough.up);
    scan = view_of(points, &levelled);
    ground = (plane){.level = (float)-rough.height};
    gather(&scan, &lowest);
    if (!refine(&lowest, &ground) || approval_of(&ground, &lowest) < min_approval)
        return none;

    if (surface_cells(&scan, &ground, 1) < MIN_SUPPORT)
        return none;

    settle(&lowest, &ground);
    vn_ground_plane found = in_sensor_frame(&scan, &ground);
    found.indoors = has_ceiling(&scan, &ground) || is_walled_in(&scan);
    return found;
}

vn_ground vn_ground_of(const vn_cloud *cloud, const vn_sensor *sensor)
{
    const vn_points points = vn_points_of(*cloud);
    const vn_ground_plane ground = vn_ground_plane_of(&points, sensor);
    if (ground.outcome != VN_GROUND_FOUND)
        return (vn_ground){.level = -VN_MODEL_HEIGHT,
                           .sensor_height = sensor->height,
                           .rotation = {sensor->rotation[0], sensor->rotation[1], sensor->rotation[2]}};

    const vn_mounting mounting = vn_mounting_of(sensor);
    double up[3] = {0};
    for (size_t row = 0; row < 3; row++)
        for (size_t axis = 0; axis < 3; axis++)
            up[row] += mounting.rotation[row][axis] * ground.up[axis];

    vn_sensor levelled = *sensor;
    vn_sensor_level(&levelled, ground.up);
    double drop = ground.height / up[2];
    return (vn_ground){.level = sensor->height - VN_MODEL_HEIGHT - drop,
                       .slope_x = -up[0] / up[2],
                       .slope_y = -up[1] / up[2],
                       .sensor_height = drop,
                       .rotation = {levelled.rotation[0], levelled.rotation[1], levelled.rotation[2]},
                       .found = true};
}

double vn_ground_z(const vn_ground *ground, double x, double y)
{
    return ground->level + ground->slope_x * x + ground->slope_y * y;
}

void vn_sensor_level(vn_sensor *sensor, const double up[3])
{
    /* Two pairs of angles level a scan, and they face opposite ways. A pitch past 90 degrees stays so. */
    double side = cos(sensor->rotation[1] * M_PI / 180) < 0 ? -1 : 1;
    sensor->rotation[0] = atan2(side * up[1], side * up[2]) * 180 / M_PI;
    sensor->rotation[1] = atan2(-up[0], side * hypot(up[1], up[2])) * 180 / M_PI;
}
