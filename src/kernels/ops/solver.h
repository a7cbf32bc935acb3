#pragma once

#include "types.h"

#define BL_SOLVER_KERNELS(X)
