/* The one export of the module that holds all use of MPI, under the name bl_mpi. */
#pragma once

#include "network/ranks.h"

#define BL_MPI_ABI (sizeof(bl_ranks) + sizeof(bl_mpi_module))

typedef struct {
    size_t abi;
    /* Starts MPI, once in a process. Only the calling thread may use the ranks. */
    bl_ranks *(*join)(void);
    /* Waits for all ranks to call it, and ends MPI. */
    void (*leave)(void);
    /* Ends every rank at once, with this exit status. */
    void (*abort)(int status);
} bl_mpi_module;
