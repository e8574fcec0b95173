/* The logistic function and its logarithm, to float32's precision. Unlike the C library's, a compiler can vectorise
 * them, and a map has a logit for every class of every anchor. */
#ifndef VN_CORE_LOGISTIC_H
#define VN_CORE_LOGISTIC_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/inline.h"

/* exp(-|x|), but no less than exp(-25): gradients that are powers of a smaller number would be denormal, and slow. */
VN_INLINE float vn_decay(float x)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest whole number in the low bits */
    float exponent = fabsf(x) > 25 ? -25 : -fabsf(x);
    float shifted = exponent * (float)M_LOG2E + rounder;
    float twos = shifted - rounder;
    float r = exponent - twos * 0.693359375F + twos * 2.12194440e-4F; /* ln 2, in two parts */

    uint32_t bits = 0;
    float power = 0;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    return power *
           (1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720)))))));
}

VN_INLINE float vn_sigmoid(float logit)
{
    float decay = vn_decay(logit);
    return (logit < 0 ? decay : 1) / (1 + decay);
}

/* The cross-entropy of a logit that should be large: -log(sigmoid(logit)). log(1 + d) is 2 atanh(d / (2 + d)). */
VN_INLINE float vn_surprise(float logit)
{
    float decay = vn_decay(logit);
    float s = decay / (2 + decay);
    float q = s * s;
    float series = 2 + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7 + q * (2.0F / 9 + q * (2.0F / 11)))));
    return (logit < 0 ? -logit : 0) + s * series;
}

/* The loss of a logit that should have this sign. `focal` is 0 or 1: a factor, as a branch would keep loops scalar. */
VN_INLINE float vn_signed_loss(float logit, float sign, float weight, float focal, float *gradient)
{
    float entropy = vn_surprise(sign * logit);
    float wrong = vn_sigmoid(-sign * logit); /* the probability given to the wrong answer */
    weight *= focal * wrong * wrong + (1 - focal);

    *gradient = -sign * weight * (wrong + 2 * focal * (1 - wrong) * entropy);
    return weight * entropy;
}

#endif
