#pragma once

#include "types.h"

#define BL_EXAMPLE_KERNELS(X)
