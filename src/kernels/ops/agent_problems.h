#pragma once

#include "types.h"

#define BL_AGENT_PROBLEM_KERNELS(X)
