/* The precision of one compilation of the kernels, and the symbols that it defines. The build sets
 * BL_REAL_BITS, and BL_VARIANT to a suffix such as avx2_32 or cuda_64. */
#pragma once

#include "kernels.h"

#include <float.h>
#include <math.h>

#if BL_REAL_BITS == 64
typedef double real;
#define BL_MATH(name) name
#define BL_REAL_MIN DBL_MIN
#else
typedef float real;
#define BL_MATH(name) name##f
#define BL_REAL_MIN FLT_MIN
#endif

#define BL_PASTE_(name, variant) bl_##name##_##variant
#define BL_PASTE(name, variant) BL_PASTE_(name, variant)
/* For anything that two kernel files share, since all variants are linked together. */
#define BL_SYMBOL(name) BL_PASTE(name, BL_VARIANT)

#define BL_DECLARE_KERNEL(name) bl_kernel BL_SYMBOL(name);
BL_KERNELS(BL_DECLARE_KERNEL)

/* Opens the definition of a kernel, whose body sees `device` and the typed `args`. */
#define BL_KERNEL(name)                                                         \
    static void launch_##name(bl_device *device, const bl_##name##_args *args); \
    void BL_SYMBOL(name)(bl_device * device, const void *args)                  \
    {                                                                           \
        launch_##name(device, (const bl_##name##_args *)args);                  \
    }                                                                           \
    static void launch_##name(bl_device *device, const bl_##name##_args *args)

/* An agent's row; NULL if the vector is absent. */
BL_INLINE real *bl_row(bl_vec vec, int64_t agent)
{
    return vec.data ? (real *)vec.data + agent * vec.stride : (real *)0;
}
