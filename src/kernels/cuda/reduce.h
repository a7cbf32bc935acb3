/* The step of a vector pass that reduce.cu takes. */
#pragma once

#include "math/real.h"

void BL_SYMBOL(reduce)(bl_device *device, const bl_reduce_args *args);
