/* The way to the CUDA back end, which is a module so that the program runs without a driver. */
#pragma once

#include "core/error.h"
#include "kernels.h"

/* Fails with BL_ERR_CONFIG, and the reason, where there is no GPU to use. */
bl_status bl_cuda_backend(const bl_backend **out, bl_error *err);
