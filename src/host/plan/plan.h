/* A plan owns the arrays of one run on one device, and the programs recorded over them.
 *
 * Recording does no work and never fails aloud: the plan keeps its first fault, ignores what
 * follows, and reports it from the next call that returns a status. */
#pragma once

#include "core/pool.h"
#include "kernels.h"

typedef struct bl_plan bl_plan;
typedef struct bl_program bl_program;

typedef struct {
    bl_device_kind kind;
    bl_precision precision;
    int threads; /* 0: all cores */
    int ordinal;
    int sharers; /* how many like jobs divide this machine's memory; 0: just this one */
} bl_device_choice;

bl_status bl_plan_new(bl_device_choice choice, bl_plan **out, bl_error *err);
void bl_plan_free(bl_plan *plan);

const bl_device *bl_plan_device(const bl_plan *plan);
size_t bl_real_size(const bl_plan *plan);
/* The gap between 1 and the next real. */
double bl_epsilon(const bl_plan *plan);

void bl_plan_fail(bl_plan *plan, bl_status status, const char *format, ...) BL_PRINTF(3, 4);
/* The first fault. When that is memory, the message gives the bytes of all that was asked for. */
bl_status bl_plan_status(bl_plan *plan, bl_error *err);

/* Arrays. All start as zeros and last as long as the plan. */

void *bl_device_array(bl_plan *plan, int64_t count, size_t size);
bl_vec bl_vector(bl_plan *plan, int64_t rows, int64_t length);
bl_num bl_number(bl_plan *plan, int64_t rows, double start);
/* A vector of the same shape. */
bl_vec bl_vector_like(bl_plan *plan, bl_vec other);

/* A device copy of host data. */
void *bl_device_copy(bl_plan *plan, const void *items, int64_t count, size_t size);
/* The same, for doubles that kernels read as reals. */
void *bl_device_reals(bl_plan *plan, const double *values, int64_t count);

/* Makes device->scratch at least this large for the kernels recorded. */
void bl_need_scratch(bl_plan *plan, double bytes);

/* State: what a checkpoint must hold for a run to go on with the same bits. Names are unique. */

typedef enum { BL_STATE_VECTOR, BL_STATE_NUMBER, BL_STATE_HOST } bl_state_kind;

typedef struct {
    const char *name;
    bl_state_kind kind;
    bl_vec vec;
    bl_num num;
    double *host; /* for solvers that decide on the host */
    int64_t host_count, host_rows;
    bool common;   /* it belongs to no agent, even where a process holds just one */
    bool optional; /* earlier releases did not keep it, and their runs go on from its start */
} bl_state;

/* Each gives its argument back. The name is copied. */
bl_vec bl_keep_vector(bl_plan *plan, const char *name, bl_vec vec);
bl_num bl_keep_number(bl_plan *plan, const char *name, bl_num num);
/* Makes and keeps one number, from 0, that is common to all agents. */
bl_num bl_keep_counter(bl_plan *plan, const char *name);
void bl_keep_host(bl_plan *plan, const char *name, double *values, int64_t count);
/* The same for values that are a row for each agent held. */
void bl_keep_host_rows(bl_plan *plan, const char *name, double *values, int64_t count,
                       int64_t rows);
/* Keeps what checkpoints of earlier releases lack. */
void bl_keep_optional(bl_plan *plan, const char *name, bl_state state);
const bl_state *bl_plan_state(const bl_plan *plan, int64_t *count);

/* Transfers, in doubles on the host's side. Reads wait for the device. */

void bl_upload(bl_plan *plan, void *to, const void *from, size_t bytes);
void bl_write_vector(bl_plan *plan, bl_vec vec, const double *values);
void bl_write_number(bl_plan *plan, bl_num num, const double *values);
bl_status bl_read_array(bl_plan *plan, void *to, const void *from, size_t bytes, bl_error *err);
bl_status bl_read_vector(bl_plan *plan, bl_vec vec, double *values, bl_error *err);
bl_status bl_read_number(bl_plan *plan, bl_num num, double *values, bl_error *err);

/* Programs. What is recorded between bl_begin and bl_end runs at each bl_replay. They nest: the
 * inner one is a separate program, and recording then returns to the outer. */

void bl_begin(bl_plan *plan);
bl_program *bl_end(bl_plan *plan);

/* Records `times` replays of a finished program. */
void bl_repeat(bl_plan *plan, bl_program *body, int64_t times);

/* BL_RECORD(plan, average, .out = mean, .in = y) records that kernel with those arguments. */
#define BL_RECORD(plan, name, ...) BL_RECORD_ARGS(plan, name, &(bl_##name##_args){__VA_ARGS__})
#define BL_RECORD_ARGS(plan, name, ...)                                        \
    bl_record(plan, BL_KERNEL_##name, (const bl_##name##_args *){__VA_ARGS__}, \
              sizeof(bl_##name##_args))
void bl_record(bl_plan *plan, bl_kernel_id kernel, const void *args, size_t size);

/* The arguments of the entry just recorded, if it calls this kernel, for extending it. */
void *bl_last_recorded(bl_plan *plan, bl_kernel_id kernel);

/* Records a call on the host, with a copy of `args`. It may read and write arrays. */
typedef bl_status bl_host_call(bl_plan *plan, const void *args, bl_error *err);
void bl_record_host(bl_plan *plan, bl_host_call *call, const void *args, size_t size);

/* Cost, per agent. A call is one point's gradients, or the second derivatives on one vector. */
typedef struct {
    double gradient_calls, hvp_calls, samples, floats;
} bl_cost;

/* Charges each replay of the program being recorded. */
void bl_charge(bl_plan *plan, bl_cost cost);
/* The cost of all replays so far. Whoever monitors a run puts it back afterwards. */
bl_cost *bl_plan_cost(bl_plan *plan);

/* Queues the program `times` times. */
bl_status bl_replay(bl_plan *plan, bl_program *program, int64_t times, bl_error *err);
bl_status bl_wait(bl_plan *plan, bl_error *err);

/* Says whether the user has asked to stop. All zero: nobody can. */
typedef struct {
    bool (*asked)(void *context);
    void *context;
} bl_stop;

/* Between these two calls, replays ask now and then. Once told to stop, they leave their work half
 * done, and all calls fail with BL_ERR_INTERRUPTED. The second says whether that happened. */
void bl_allow_stop(bl_plan *plan, bl_stop stop);
bool bl_forbid_stop(bl_plan *plan);
