/* Seeded random numbers (SplitMix64) and hashes. A stream is named by its seed, purpose and index, so that a resumed
 * run finds any step's numbers again without storing a state. */
#ifndef VN_CORE_RANDOM_H
#define VN_CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} vn_random;

vn_random vn_random_stream(uint64_t seed, const char *purpose, uint64_t index);

uint64_t vn_random_bits(vn_random *random);
size_t vn_random_below(vn_random *random, size_t bound);
double vn_random_uniform(vn_random *random, double low, double high);
double vn_random_normal(vn_random *random);

/* A bijection that scatters neighbouring values. */
uint64_t vn_mix(uint64_t value);

/* Folds bytes into a running hash. It notices accidents; it does not resist forgery. */
uint64_t vn_hash(uint64_t hash, const void *data, size_t size);

#endif
