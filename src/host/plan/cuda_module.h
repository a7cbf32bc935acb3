/* The way to the CUDA back end, which is a module so that the program runs without a driver. */
#pragma once

#include "core/error.h"
#include "kernels.h"

/* The type of the module's one export, bl_cuda_entry. `obstacle` says why no GPU can run it, or is
 * NULL. */
typedef const bl_backend *bl_cuda_entry_point(const char **obstacle);

/* Fails with BL_ERR_CONFIG, and the reason, where there is no GPU to use. That takes under a
 * millisecond with no driver; with one, the first call starts it and loads the module. */
bl_status bl_cuda_backend(const bl_backend **out, bl_error *err);

/* Whether the machine has a GPU for this process, be it usable or not. */
bool bl_cuda_present(void);
