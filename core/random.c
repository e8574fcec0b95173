#include "core/random.h"

#include <math.h>
#include <string.h>

static const uint64_t golden_gamma = 0x9e3779b97f4a7c15U;

uint64_t vn_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

uint64_t vn_hash(uint64_t hash, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, size - done < sizeof word ? size - done : sizeof word);
        hash = vn_mix(hash + golden_gamma) ^ word;
    }
    return vn_mix(hash + golden_gamma + size);
}

vn_random vn_random_stream(uint64_t seed, const char *purpose, uint64_t index)
{
    return (vn_random){vn_mix(vn_hash(seed, purpose, strlen(purpose)) + vn_mix(index))};
}

uint64_t vn_random_bits(vn_random *random)
{
    random->state += golden_gamma;
    return vn_mix(random->state);
}

size_t vn_random_below(vn_random *random, size_t bound)
{
    return (size_t)(vn_random_bits(random) % bound);
}

double vn_random_uniform(vn_random *random, double low, double high)
{
    return low + (high - low) * ((double)(vn_random_bits(random) >> 11) * 0x1p-53);
}

double vn_random_normal(vn_random *random)
{
    double radius = sqrt(-2 * log(1 - vn_random_uniform(random, 0, 1)));
    return radius * cos(vn_random_uniform(random, 0, 2 * M_PI));
}
