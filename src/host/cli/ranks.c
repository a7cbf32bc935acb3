/* Joining the other processes of an MPI launcher. */
#include "cli/cli.h"

#include "core/module.h"

#include <dlfcn.h>
#include <stdlib.h>

#define MODULE "libbilevel-mpi.so"

/* How many processes Open MPI, MPICH or Slurm has started. Asking MPI would take 0.1 s. */
static long launched(void)
{
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    if (!count)
        count = getenv("PMI_SIZE");
    if (!count && getenv("PMIX_RANK"))
        count = getenv("SLURM_STEP_NUM_TASKS");
    return count ? strtol(count, NULL, 10) : 1;
}

static bl_status open_module(const bl_mpi_module **out, bl_error *err)
{
    bl_path path;
    if (!bl_find_module(MODULE, &path))
        return bl_fail(err, BL_ERR_CONFIG,
                       "this build cannot run on several ranks: " MODULE " is missing; build "
                       "again with MPI installed");
    /* MPI's own plug-ins may look for its symbols. */
    void *module = dlopen(path.text, RTLD_NOW | RTLD_GLOBAL);
    if (!module)
        return bl_fail(err, BL_ERR_CONFIG, "cannot load " MODULE ": %s", dlerror());
    *out = dlsym(module, "bl_mpi");
    if (!*out || (*out)->abi != BL_MPI_ABI)
        return bl_fail(err, BL_ERR_CONFIG, MODULE " is from another build; install both together");
    return BL_OK;
}

bl_status cli_join_ranks(cli_call *call, bl_error *err)
{
    const long count = launched();
    if (count <= 1)
        return BL_OK;
    BL_TRY(open_module(&call->mpi, err));
    call->ranks = call->mpi->join();
    if (!bl_leads(call->ranks)) {
        call->quiet = true;
        call->notes.write = NULL;
    }
    if (call->ranks->count != count)
        return bl_fail(err, BL_ERR_CONFIG,
                       "the launcher started %ld processes, but MPI sees %d: use the mpirun of "
                       "the MPI that bilevel was built with",
                       count, call->ranks->count);
    return BL_OK;
}
