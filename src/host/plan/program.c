/* Recording programs. */
#include "plan/internal.h"

#include <math.h>
#include <string.h>

void bl_begin(bl_plan *plan)
{
    bl_program *program = bl_plan_host(plan, 1, sizeof *program);
    if (!program)
        return;
    *program = (bl_program){.outer = plan->recording, .earlier = plan->programs};
    plan->programs = plan->recording = program;
}

bl_program *bl_end(bl_plan *plan)
{
    bl_program *program = plan->recording;
    if (program)
        plan->recording = program->outer;
    return program;
}

static bool can_record(bl_plan *plan)
{
    if (!plan->recording)
        bl_plan_fail(plan, BL_ERR_CONFIG, "work was recorded outside a program");
    return plan->recording && plan->fault.status == BL_OK;
}

static void append(bl_plan *plan, bl_entry entry, const void *args, size_t size, double launches)
{
    if (!can_record(plan))
        return;
    bl_program *program = plan->recording;
    if (program->count == program->capacity) {
        const int64_t capacity = 2 * program->capacity + 8;
        bl_entry *entries = bl_pool_resize(&plan->pool, program->entries, capacity, sizeof entry);
        if (!entries) {
            bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to record a step");
            return;
        }
        program->entries = entries;
        program->capacity = capacity;
    }
    if (size > 0) {
        entry.args = bl_plan_host(plan, 1, size);
        if (!entry.args)
            return;
        memcpy(entry.args, args, size);
    }
    program->entries[program->count++] = entry;
    program->launches += launches;
}

void bl_record(bl_plan *plan, bl_kernel_id kernel, const void *args, size_t size)
{
    append(plan, (bl_entry){.kernel = plan->device.kernels[kernel]}, args, size, 1);
}

void bl_record_host(bl_plan *plan, bl_host_call *call, const void *args, size_t size)
{
    append(plan, (bl_entry){.host = call}, args, size, INFINITY);
}

void *bl_last_recorded(bl_plan *plan, bl_kernel_id kernel)
{
    if (!can_record(plan) || plan->recording->count == 0)
        return NULL;
    const bl_entry *last = &plan->recording->entries[plan->recording->count - 1];
    return last->kernel == plan->device.kernels[kernel] ? last->args : NULL;
}

void bl_add_cost(bl_cost *total, bl_cost part, int64_t times)
{
    total->gradient_calls += (double)times * part.gradient_calls;
    total->hvp_calls += (double)times * part.hvp_calls;
    total->samples += (double)times * part.samples;
    total->floats += (double)times * part.floats;
}

void bl_charge(bl_plan *plan, bl_cost cost)
{
    if (can_record(plan))
        bl_add_cost(&plan->recording->cost, cost, 1);
}

void bl_repeat(bl_plan *plan, bl_program *body, int64_t times)
{
    if (!can_record(plan) || times <= 0)
        return;
    append(plan, (bl_entry){.body = body, .times = times}, NULL, 0, (double)times * body->launches);
    bl_add_cost(&plan->recording->cost, body->cost, times);
}

bl_cost *bl_plan_cost(bl_plan *plan)
{
    return &plan->cost;
}
