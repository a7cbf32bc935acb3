#include "math/real.h"

#define ENTRY(name) BL_SYMBOL(name),
extern bl_kernel *const BL_SYMBOL(kernels)[BL_KERNEL_COUNT] = {BL_KERNELS(ENTRY)};
