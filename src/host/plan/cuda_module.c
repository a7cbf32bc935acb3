#include "plan/cuda_module.h"

#include "core/module.h"

#include <dlfcn.h>

#define MODULE "libbilevel-cuda.so"

/* From the driver's interface, whose header comes only with a toolkit. */
enum { DRIVER_SUCCESS = 0, DRIVER_NO_DEVICE = 100 };
typedef int driver_init(unsigned flags);
typedef int driver_error_text(int result, const char **text);

/* Asks the driver itself, since the module takes 0.1 s to load. A driver that works stays open. */
static bl_status start_driver(bl_error *err)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    driver_init *init = driver ? (driver_init *)dlsym(driver, "cuInit") : NULL;
    if (!init)
        return bl_fail(err, BL_ERR_CONFIG, "no GPU to use: there is no NVIDIA driver");
    const int result = init(0);
    if (result == DRIVER_SUCCESS)
        return BL_OK;
    if (result == DRIVER_NO_DEVICE)
        return bl_fail(err, BL_ERR_CONFIG,
                       "no GPU to use: the NVIDIA driver sees none (check CUDA_VISIBLE_DEVICES)");
    const char *text = NULL;
    driver_error_text *describe = (driver_error_text *)dlsym(driver, "cuGetErrorString");
    if (describe)
        describe(result, &text);
    return bl_fail(err, BL_ERR_CONFIG, "no GPU to use: the NVIDIA driver fails with error %d (%s)",
                   result, text ? text : "unknown");
}

static bl_status open_module(void **module, bl_error *err)
{
    bl_path path;
    if (!bl_find_module(MODULE, &path))
        return bl_fail(err, BL_ERR_CONFIG,
                       "this build cannot use the GPU: " MODULE " is missing; build again with the "
                       "CUDA toolkit installed");
    *module = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    return *module ? BL_OK
                   : bl_fail(err, BL_ERR_CONFIG,
                             "cannot load " MODULE ", which needs cuBLAS and cuSPARSE on the "
                             "library path: %s",
                             dlerror());
}

/* The module is never closed, so later calls only look it up. */
bl_status bl_cuda_backend(const bl_backend **out, bl_error *err)
{
    *out = NULL;
    void *module;
    BL_TRY(start_driver(err));
    BL_TRY(open_module(&module, err));
    bl_cuda_entry_point *entry = (bl_cuda_entry_point *)dlsym(module, "bl_cuda_entry");
    const char *obstacle = NULL;
    const bl_backend *backend = entry ? entry(&obstacle) : NULL;
    if (!backend || backend->abi != BL_BACKEND_ABI)
        return bl_fail(err, BL_ERR_CONFIG, MODULE " is from another build; install both together");
    if (obstacle)
        return bl_fail(err, BL_ERR_CONFIG, "no GPU to use: %s", obstacle);
    *out = backend;
    return BL_OK;
}
