#include "plan/cuda_module.h"

#include "core/module.h"

#include <dlfcn.h>

#define MODULE "libbilevel-cuda.so"

/* From the driver's interface, whose header comes only with a toolkit. */
enum { NO_DRIVER = -1, DRIVER_SUCCESS = 0, DRIVER_STUB = 34, DRIVER_NO_DEVICE = 100 };
typedef int driver_init(unsigned flags);
typedef int driver_error_text(int result, const char **text);

/* Asks the driver itself, since the module takes 0.1 s to load. The driver stays open. */
static int start_driver(const char **failure)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    driver_init *init = driver ? (driver_init *)dlsym(driver, "cuInit") : NULL;
    const int result = init ? init(0) : NO_DRIVER;
    if (result == NO_DRIVER || result == DRIVER_STUB)
        return NO_DRIVER;
    driver_error_text *describe = (driver_error_text *)dlsym(driver, "cuGetErrorString");
    if (describe)
        describe(result, failure);
    return result;
}

bool bl_cuda_present(void)
{
    const char *failure;
    const int result = start_driver(&failure);
    return result != NO_DRIVER && result != DRIVER_NO_DEVICE;
}

static bl_status check_driver(bl_error *err)
{
    const char *failure = NULL;
    const int result = start_driver(&failure);
    if (result == DRIVER_SUCCESS)
        return BL_OK;
    if (result == NO_DRIVER)
        return bl_fail(err, BL_ERR_CONFIG, "there is no GPU to use: no NVIDIA driver is installed");
    if (result == DRIVER_NO_DEVICE)
        return bl_fail(err, BL_ERR_CONFIG,
                       "there is no GPU to use: the driver sees none (check CUDA_VISIBLE_DEVICES)");
    return bl_fail(err, BL_ERR_CONFIG, "the GPU's driver fails with error %d (%s)", result,
                   failure ? failure : "unknown");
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
                             MODULE " cannot be loaded; it needs cuBLAS and cuSPARSE on the "
                                    "library path (%s)",
                             dlerror());
}

/* The module is never closed, so later calls only look it up. */
bl_status bl_cuda_backend(const bl_backend **out, bl_error *err)
{
    *out = NULL;
    void *module;
    BL_TRY(check_driver(err));
    BL_TRY(open_module(&module, err));
    bl_cuda_entry_point *entry = (bl_cuda_entry_point *)dlsym(module, "bl_cuda_entry");
    const char *obstacle = NULL;
    const bl_backend *backend = entry ? entry(&obstacle) : NULL;
    if (!backend || backend->abi != BL_BACKEND_ABI)
        return bl_fail(err, BL_ERR_CONFIG, MODULE " is from another build; install both together");
    if (obstacle)
        return bl_fail(err, BL_ERR_CONFIG, "the GPU cannot be used: %s", obstacle);
    *out = backend;
    return BL_OK;
}
