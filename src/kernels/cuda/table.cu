#include "math/real.h"

#ifdef BL_CUDA_SHIM
#define MAY_BE_MISSING(name) __attribute__((weak)) bl_kernel BL_SYMBOL(name);
BL_KERNELS(MAY_BE_MISSING)
#endif

#define ENTRY(name) BL_SYMBOL(name),
extern bl_kernel *const BL_SYMBOL(kernels)[BL_KERNEL_COUNT] = {BL_KERNELS(ENTRY)};
