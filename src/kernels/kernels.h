/* The one table of operations that a back end fills. Each family in ops/ declares its arguments as
 * bl_NAME_args and lists its names; BL_KERNEL(NAME) defines one, in cpu/ and cuda/ or once in
 * portable/. */
#pragma once

#include "ops/agent_problems.h"
#include "ops/chain.h"
#include "ops/dense.h"
#include "ops/examples.h"
#include "ops/gossip.h"
#include "ops/linear.h"
#include "ops/probe.h"
#include "ops/solver.h"
#include "ops/vector.h"

#include <bilevel/status.h>

#define BL_KERNELS(X)           \
    BL_VECTOR_KERNELS(X)        \
    BL_SOLVER_KERNELS(X)        \
    BL_GOSSIP_KERNELS(X)        \
    BL_LINEAR_KERNELS(X)        \
    BL_DENSE_KERNELS(X)         \
    BL_AGENT_PROBLEM_KERNELS(X) \
    BL_CHAIN_KERNELS(X)         \
    BL_EXAMPLE_KERNELS(X)       \
    BL_PROBE_KERNELS(X)

#define BL_KERNEL_ID(name) BL_KERNEL_##name,
typedef enum { BL_KERNELS(BL_KERNEL_ID) BL_KERNEL_COUNT } bl_kernel_id;

typedef struct bl_device bl_device;

/* Queues its work and returns. A failure shows at the next `wait` or `download`. */
typedef void bl_kernel(bl_device *device, const void *args);

typedef enum { BL_CPU, BL_CUDA } bl_device_kind;

typedef struct {
    size_t abi; /* BL_BACKEND_ABI, so that a module from another build is refused */
    /* Fills in `kernels`, `name` and `state`, given the fields before them. */
    bl_status (*open)(bl_device *, bl_error *);
    void (*close)(bl_device *);

    double (*free_bytes)(bl_device *);         /* NULL where the memory is the host's */
    void *(*alloc)(bl_device *, size_t bytes); /* zeroed and 64-byte aligned; NULL if refused */
    void (*release)(bl_device *, void *memory, size_t bytes);
    /* Copies are ordered with the kernels, and are done with the host's memory on return. */
    bl_status (*upload)(bl_device *, void *to, const void *from, size_t bytes, bl_error *);
    bl_status (*download)(bl_device *, void *to, const void *from, size_t bytes, bl_error *);

    /* Bracket every batch of kernels. */
    void (*enter)(bl_device *);
    void (*leave)(bl_device *);
    bl_status (*wait)(bl_device *, bl_error *);

    /* Kernels called between the first two are stored, not run. NULL where there are no graphs.
     * `*graph` is NULL if they could not be stored, and must be called again. */
    bl_status (*begin_graph)(bl_device *, bl_error *);
    bl_status (*end_graph)(bl_device *, void **graph, bl_error *);
    void (*replay_graph)(bl_device *, void *graph);
    void (*drop_graph)(bl_device *, void *graph);
} bl_backend;

struct bl_device {
    const bl_backend *backend;
    bl_device_kind kind;
    bl_precision precision;
    int threads; /* on the CPU */
    int ordinal; /* which GPU; wraps around the number present */

    bl_kernel *const *kernels; /* by bl_kernel_id */
    char name[128];
    void *state; /* the back end's own */

    /* As large as any recorded kernel has asked for. Holds nothing from one kernel to the next. */
    void *scratch;
};

#define BL_ARGS_SIZE(name) sizeof(bl_##name##_args) + /* NOLINT(bugprone-macro-parentheses) */
#define BL_BACKEND_ABI (BL_KERNELS(BL_ARGS_SIZE) sizeof(bl_device) + sizeof(bl_backend))

extern const bl_backend bl_cpu_backend;
