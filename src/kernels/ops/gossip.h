#pragma once

#include "types.h"

#define BL_GOSSIP_KERNELS(X)
