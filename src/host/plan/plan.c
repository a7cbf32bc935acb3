/* A plan's life, its first fault, and its arrays. */
#include "plan/cuda_module.h"
#include "plan/internal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

bl_status bl_plan_new(bl_device_choice choice, bl_plan **out, bl_error *err)
{
    *out = NULL;
    const bl_backend *backend = &bl_cpu_backend;
    if (choice.kind == BL_CUDA)
        BL_TRY(bl_cuda_backend(&backend, err));
    bl_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return bl_fail(err, BL_ERR_MEMORY, "no memory to start a run");
    plan->device = (bl_device){.backend = backend,
                               .kind = choice.kind,
                               .precision = choice.precision,
                               .threads = choice.threads,
                               .ordinal = choice.ordinal};
    const bl_status status = backend->open(&plan->device, err);
    if (status != BL_OK) {
        free(plan);
        return status;
    }
    plan->budget = backend->free_bytes ? backend->free_bytes(&plan->device)
                                       : bl_host_free_bytes() / fmax(1, choice.sharers);
    *out = plan;
    return BL_OK;
}

void bl_plan_free(bl_plan *plan)
{
    if (!plan)
        return;
    bl_device *device = &plan->device;
    device->backend->wait(device, NULL);
    bl_drop_graphs(plan);
    for (const bl_allocation *held = plan->allocations; held; held = held->earlier)
        device->backend->release(device, held->memory, held->bytes);
    if (device->scratch)
        device->backend->release(device, device->scratch, plan->scratch_bytes);
    device->backend->close(device);
    bl_pool_clear(&plan->pool);
    free(plan);
}

const bl_device *bl_plan_device(const bl_plan *plan)
{
    return &plan->device;
}

size_t bl_real_size(const bl_plan *plan)
{
    return plan->device.precision == BL_DOUBLE ? sizeof(double) : sizeof(float);
}

double bl_epsilon(const bl_plan *plan)
{
    return plan->device.precision == BL_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
}

void bl_plan_fail(bl_plan *plan, bl_status status, const char *format, ...)
{
    if (plan->fault.status != BL_OK)
        return;
    va_list args;
    va_start(args, format);
    bl_error_vset(&plan->fault, status, format, args);
    va_end(args);
}

bl_status bl_plan_status(bl_plan *plan, bl_error *err)
{
    const bl_status status = plan->fault.status;
    if (status == BL_OK)
        return BL_OK;
    if (status == BL_ERR_MEMORY && plan->asked > plan->budget)
        return bl_fail(err, status,
                       "the job is too large: it needs %.0f bytes (%.1f GB) of %s memory, and "
                       "%.1f GB are free for it",
                       plan->asked, plan->asked / 1e9, plan->device.kind == BL_CPU ? "main" : "GPU",
                       plan->budget / 1e9);
    return bl_fail(err, status, "%s", plan->fault.message);
}

void *bl_plan_host(bl_plan *plan, int64_t count, size_t size)
{
    void *items = bl_pool_alloc(&plan->pool, count, size);
    if (!items)
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory for %.0f more bytes",
                     plan->pool.refused_bytes);
    return items;
}

/* Counting goes on after a fault, so that the message can give the size of the whole job. */
static void ask(bl_plan *plan, double bytes)
{
    plan->asked += bytes;
    if (plan->asked > plan->budget)
        bl_plan_fail(plan, BL_ERR_MEMORY, "the job is too large");
}

static void *allocate(bl_plan *plan, size_t bytes)
{
    void *memory = plan->device.backend->alloc(&plan->device, bytes);
    if (!memory)
        bl_plan_fail(plan, BL_ERR_MEMORY, "the job needs %.0f bytes, which %s refused", plan->asked,
                     plan->device.name);
    return memory;
}

static void *hold(bl_plan *plan, double bytes)
{
    ask(plan, bytes);
    bl_allocation *held = plan->fault.status == BL_OK ? bl_plan_host(plan, 1, sizeof *held) : NULL;
    if (!held)
        return NULL;
    *held = (bl_allocation){.bytes = (size_t)fmax(bytes, 1), .earlier = plan->allocations};
    held->memory = allocate(plan, held->bytes);
    if (held->memory)
        plan->allocations = held;
    return held->memory;
}

void *bl_device_array(bl_plan *plan, int64_t count, size_t size)
{
    return hold(plan, (double)count * (double)size);
}

bl_vec bl_vector(bl_plan *plan, int64_t rows, int64_t length)
{
    void *data = hold(plan, (double)rows * (double)length * (double)bl_real_size(plan));
    return (bl_vec){data, rows, length, rows > 1 ? length : 0};
}

bl_vec bl_vector_like(bl_plan *plan, bl_vec other)
{
    return bl_vector(plan, other.rows, other.length);
}

bl_num bl_number(bl_plan *plan, int64_t rows, double start)
{
    const bl_num num = {bl_device_array(plan, rows, sizeof(double)), rows, 1};
    double *values = num.data && start != 0 ? bl_plan_host(plan, rows, sizeof(double)) : NULL;
    if (values) {
        for (int64_t row = 0; row < rows; row++)
            values[row] = start;
        bl_write_number(plan, num, values);
        bl_pool_drop(&plan->pool, values);
    }
    return num;
}

void bl_need_scratch(bl_plan *plan, double bytes)
{
    if (bytes <= plan->scratch_asked)
        return;
    ask(plan, bytes - plan->scratch_asked);
    plan->scratch_asked = bytes;
}

void bl_provide_scratch(bl_plan *plan)
{
    bl_device *device = &plan->device;
    if (plan->scratch_asked <= (double)plan->scratch_bytes || plan->fault.status != BL_OK)
        return;
    if (device->scratch) {
        device->backend->wait(device, &plan->fault);
        bl_drop_graphs(plan); /* they hold the old address */
        device->backend->release(device, device->scratch, plan->scratch_bytes);
    }
    plan->scratch_bytes = (size_t)ceil(plan->scratch_asked);
    device->scratch = allocate(plan, plan->scratch_bytes);
}

static void keep(bl_plan *plan, const char *name, bl_state state)
{
    state.name = bl_pool_printf(&plan->pool, "%s", name);
    bl_state *all = bl_pool_resize(&plan->pool, plan->state, plan->state_count + 1, sizeof state);
    if (all)
        plan->state = all;
    if (all && state.name)
        all[plan->state_count++] = state;
    else
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to register %s", name);
}

bl_vec bl_keep_vector(bl_plan *plan, const char *name, bl_vec vec)
{
    keep(plan, name, (bl_state){.kind = BL_STATE_VECTOR, .vec = vec});
    return vec;
}

bl_num bl_keep_number(bl_plan *plan, const char *name, bl_num num)
{
    keep(plan, name, (bl_state){.kind = BL_STATE_NUMBER, .num = num});
    return num;
}

bl_num bl_keep_counter(bl_plan *plan, const char *name)
{
    const bl_num num = bl_number(plan, 1, 0);
    keep(plan, name, (bl_state){.kind = BL_STATE_NUMBER, .num = num, .common = true});
    return num;
}

void bl_keep_host(bl_plan *plan, const char *name, double *values, int64_t count)
{
    keep(plan, name,
         (bl_state){.kind = BL_STATE_HOST,
                    .host = values,
                    .host_count = count,
                    .host_rows = 1,
                    .common = true});
}

void bl_keep_host_rows(bl_plan *plan, const char *name, double *values, int64_t count, int64_t rows)
{
    keep(plan, name,
         (bl_state){.kind = BL_STATE_HOST, .host = values, .host_count = count, .host_rows = rows});
}

void bl_keep_optional(bl_plan *plan, const char *name, bl_state state)
{
    state.optional = true;
    keep(plan, name, state);
}

const bl_state *bl_plan_state(const bl_plan *plan, int64_t *count)
{
    *count = plan->state_count;
    return plan->state;
}
