/* Timing, and the measured limits of the device that times are set against. */
#pragma once

#include "harness/bench.h"

/* Seconds for one repetition: the median of a few batches, after a warm-up. */
bl_status bench_median(bench_repeat *repeat, void *context, double *seconds, bl_error *err);

/* The context of bench_replay, which is a bench_repeat. */
typedef struct {
    bl_plan *plan;
    bl_program *program;
} bench_recording;

bl_status bench_replay(void *recording, int64_t times, bl_error *err);

typedef enum { BENCH_READ, BENCH_COPY, BENCH_GATHER, BENCH_FLOPS, BENCH_LIMITS } bench_limit;

/* Footprints are rounded down to a power of two in this range of exponents. */
enum { BENCH_SMALLEST = 18, BENCH_LARGEST = 30 };

/* Each rate is measured when first needed, and is 0 until then. A copy counts its bytes twice. */
typedef struct {
    bl_device_choice device;
    double per_second[BENCH_LIMITS][BENCH_LARGEST + 1];
} bench_rates;

bl_status bench_rate(bench_rates *rates, bench_limit limit, double footprint, double *per_second,
                     bl_error *err);

typedef struct {
    double seconds;
    const char *bound; /* "bandwidth", "gathers" or "flops"; NULL: no floor */
} bench_floor;

bl_status bench_floor_of(bench_rates *rates, bench_work work, bench_floor *out, bl_error *err);
