/* What the files of this folder share. */
#pragma once

#include "plan/plan.h"
#include "plan/race.h"

typedef struct {
    bl_kernel *kernel; /* one of these three */
    bl_host_call *host;
    bl_program *body;
    int64_t times; /* of the body */
    void *args;
} bl_entry;

struct bl_program {
    bl_entry *entries;
    int64_t count, capacity;
    bl_cost cost;
    double launches; /* with repeats unrolled; infinite if it calls the host */
    bool replayed;
    void *graph;
    bl_race race;
    bl_program *outer;   /* while it is being recorded */
    bl_program *earlier; /* links all programs of the plan */
};

typedef struct bl_allocation {
    void *memory;
    size_t bytes;
    struct bl_allocation *earlier;
} bl_allocation;

struct bl_plan {
    bl_device device;
    bl_pool pool;
    bl_error fault;

    bl_allocation *allocations;
    double budget, asked; /* bytes */
    double scratch_asked;
    size_t scratch_bytes;

    bl_state *state;
    int64_t state_count;

    bl_program *programs, *recording;
    bl_cost cost;

    bl_stop stop;
    unsigned turns; /* of any program, while a stop is allowed */
    bool stopped;
};

/* Zeroed host memory; NULL, with the fault set, if there is none. */
void *bl_plan_host(bl_plan *plan, int64_t count, size_t size);

void bl_add_cost(bl_cost *total, bl_cost part, int64_t times);

void bl_drop_graphs(bl_plan *plan);

/* Allocates the scratch that has been asked for. */
void bl_provide_scratch(bl_plan *plan);
