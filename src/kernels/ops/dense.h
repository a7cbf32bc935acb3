#pragma once

#include "types.h"

#define BL_DENSE_KERNELS(X)
