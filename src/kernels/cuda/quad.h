/* Four neighbouring reals, which a thread moves with one instruction. */
#pragma once

#include "cuda/launch.h"

#include <string.h>

enum { QUAD = 4 };

typedef struct alignas(16) BL_SYMBOL(quad) {
    real at[QUAD];
} quad;

#define QUAD_OPERATOR(sign)                                                        \
    BL_DEVICE_FUNCTION quad operator sign(quad a, quad b)                          \
    {                                                                              \
        return {{a.at[0] sign b.at[0], a.at[1] sign b.at[1], a.at[2] sign b.at[2], \
                 a.at[3] sign b.at[3]}};                                           \
    }
QUAD_OPERATOR(+)
QUAD_OPERATOR(-)
QUAD_OPERATOR(*)

BL_DEVICE_FUNCTION quad operator*(real factor, quad a)
{
    return quad{{factor, factor, factor, factor}} * a;
}

BL_DEVICE_FUNCTION quad load_quad(const real *from)
{
    return *(const quad *)from;
}

BL_DEVICE_FUNCTION void store_quad(real *to, quad value)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes rows for absent ones */
    *(quad *)to = value;
}

BL_DEVICE_FUNCTION double square_of(quad a)
{
    double sum = 0;
    for (int k = 0; k < QUAD; k++)
        sum += (double)a.at[k] * (double)a.at[k];
    return sum;
}

/* Bytes come as whole numbers. Each is put in the mantissa of 2^23,
 * since the conversion instruction runs at an eighth of the rate of an addition. */
BL_DEVICE_FUNCTION quad load_quad(const uint8_t *from)
{
    const uint32_t word = *(const uint32_t *)from;
    quad values;
    for (int k = 0; k < QUAD; k++) {
        const uint32_t bits = 0x4b000000U | (word >> 8 * k & 0xffU);
        float shifted;
        memcpy(&shifted, &bits, sizeof shifted);
        values.at[k] = shifted - 8388608.0F;
    }
    return values;
}
