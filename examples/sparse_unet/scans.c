#include "examples/sparse_unet/scans.h"

#include <math.h>

enum {
    BOXES = 16
};

static const float RANGE = 15;
static const float HEIGHT = 1.7F; /* of the sensor */
static const float SIZES[CLASSES][3] = {
    [GROUND] = {100, 100, 0}, [CAR] = {4.2F, 1.8F, 1.5F}, [PERSON] = {0.5F, 0.6F, 1.75F}, [WALL] = {6, 0.3F, 3}};

typedef struct {
    float low[3], high[3];
    int label;
} box;

float random_number(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (float)(*state >> 40) / (1 << 23) - 1;
}

static box random_box(int label, uint64_t *state)
{
    const float bearing = 3.1416F * random_number(state);
    const float distance = 9 + 4 * random_number(state);
    const float centre[2] = {distance * cosf(bearing), distance * sinf(bearing)};
    const int turned = random_number(state) > 0;

    box result = {.low[2] = -HEIGHT, .high[2] = SIZES[label][2] - HEIGHT, .label = label};
    for (int axis = 0; axis < 2; axis++) {
        const float half = SIZES[label][axis ^ turned] * (0.5F + 0.1F * random_number(state));
        result.low[axis] = centre[axis] - half;
        result.high[axis] = centre[axis] + half;
    }
    return result;
}

/* Along a ray from the sensor, or infinity if that misses. */
static float distance_to(const box *target, const float ray[3])
{
    float enters = 0;
    float leaves = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        const float a = target->low[axis] / ray[axis];
        const float b = target->high[axis] / ray[axis];
        enters = fmaxf(enters, fminf(a, b));
        leaves = fminf(leaves, fmaxf(a, b));
    }
    return enters <= leaves ? enters : INFINITY;
}

void simulate(uint64_t seed, scan *result)
{
    static const int kinds[] = {GROUND, WALL, WALL, CAR, CAR, CAR, CAR, CAR};
    uint64_t state = seed * 0x9e3779b97f4a7c15;
    box boxes[BOXES];
    for (size_t i = 0; i < BOXES; i++)
        boxes[i] = random_box(i < sizeof kinds / sizeof *kinds ? kinds[i] : PERSON, &state);

    result->count = 0;
    for (int shot = 0; shot < MAX_POINTS; shot++) {
        const float bearing = 6.2832F * ((float)(shot % BEARINGS) + 0.5F) / BEARINGS;
        const int beam = shot / BEARINGS;
        const float ray[3] = {cosf(bearing), sinf(bearing), 0.11F - 0.025F * (float)beam};

        float nearest = RANGE;
        for (size_t i = 0; i < BOXES; i++) {
            const float distance = distance_to(&boxes[i], ray);
            if (distance < nearest) {
                nearest = distance;
                result->labels[result->count] = boxes[i].label;
            }
        }
        for (int axis = 0; axis < 3; axis++)
            result->points[result->count][axis] = nearest * ray[axis] + 0.02F * random_number(&state);
        result->count += nearest < RANGE;
    }
}
