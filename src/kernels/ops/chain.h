#pragma once

#include "types.h"

#define BL_CHAIN_KERNELS(X)
