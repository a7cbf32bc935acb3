#include "harness/timing.h"

#include "core/clock.h"
#include "math/random.h"

#include <stdlib.h>

#define BATCH_SECONDS 0.03
enum { BATCHES = 5 };

static bl_status time_batch(bench_repeat *repeat, void *context, int64_t times, double *each,
                            bl_error *err)
{
    const double start = bl_now();
    BL_TRY(repeat(context, times, err));
    *each = (bl_now() - start) / (double)times;
    return BL_OK;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bl_status bench_median(bench_repeat *repeat, void *context, double *seconds, bl_error *err)
{
    double each[BATCHES];
    BL_TRY(repeat(context, 2, err)); /* touches every page, and builds the graphs */
    int64_t times = 1;
    for (;; times *= 2) {
        BL_TRY(time_batch(repeat, context, times, &each[0], err));
        if (each[0] * (double)times >= BATCH_SECONDS)
            break;
    }
    for (int batch = 1; batch < BATCHES; batch++)
        BL_TRY(time_batch(repeat, context, times, &each[batch], err));
    qsort(each, BATCHES, sizeof *each, ascending);
    *seconds = each[BATCHES / 2];
    return BL_OK;
}

bl_status bench_replay(void *recording, int64_t times, bl_error *err)
{
    const bench_recording *own = recording;
    BL_TRY(bl_replay(own->plan, own->program, times, err));
    return bl_wait(own->plan, err);
}

static const int32_t *random_lines(bl_plan *plan, int64_t count, int64_t bytes)
{
    int32_t *lines = malloc((size_t)count * sizeof *lines);
    if (!lines) {
        bl_plan_fail(plan, BL_ERR_MEMORY, "no memory to measure the gather rate");
        return NULL;
    }
    for (int64_t i = 0; i < count; i++)
        lines[i] = (int32_t)bl_random_below((bl_stream){0}, 0, i, bytes / BL_PROBE_LINE_BYTES);
    const int32_t *copy = bl_device_copy(plan, lines, count, sizeof *lines);
    free(lines);
    return copy;
}

/* Records a probe over `bytes`, and gives the bytes, gathers or flops in it. */
static double record_probe(bl_plan *plan, bl_probe_kind kind, int64_t bytes)
{
    const bool copies = kind == BL_PROBE_COPY || kind == BL_PROBE_STREAMED_COPY;
    const int64_t in_bytes = copies ? bytes / 2 : bytes;
    bl_probe_args args = {.kind = kind, .blocks = in_bytes / BL_PROBE_BYTES};
    double work = (double)bytes;
    if (kind == BL_PROBE_GATHER || kind == BL_PROBE_FLOPS) {
        args.blocks = bl_plan_device(plan)->kind == BL_CPU ? 512 : 8192;
        work = (double)args.blocks *
               (kind == BL_PROBE_GATHER ? BL_PROBE_GATHERS : BL_PROBE_BLOCK_FLOPS);
    }
    void *in = bl_device_array(plan, in_bytes, 1);
    /* Pages that were never written are all one page of zeros. */
    bl_begin(plan);
    bl_clear(plan, (bl_vec){in, 1, in_bytes / (int64_t)bl_real_size(plan)});
    bl_replay(plan, bl_end(plan), 1, NULL);
    args.in = in;
    args.out = copies ? bl_device_array(plan, in_bytes, 1) : NULL;
    args.totals = bl_device_array(plan, args.blocks, sizeof(double));
    if (kind == BL_PROBE_GATHER)
        args.lines = random_lines(plan, args.blocks * BL_PROBE_GATHERS, bytes);
    BL_RECORD_ARGS(plan, probe, &args);
    return work;
}

/* Raises `best` to the probe's rate. */
static bl_status run_probe(bl_device_choice device, bl_probe_kind kind, int64_t bytes, double *best,
                           bl_error *err)
{
    bl_plan *plan;
    BL_TRY(bl_plan_new(device, &plan, err));
    bl_begin(plan);
    const double work = record_probe(plan, kind, bytes);
    double seconds;
    const bl_status status =
        bench_median(bench_replay, &(bench_recording){plan, bl_end(plan)}, &seconds, err);
    if (status == BL_OK)
        *best = fmax(*best, work / seconds);
    bl_plan_free(plan);
    return status;
}

bl_status bench_rate(bench_rates *rates, bench_limit limit, double footprint, double *per_second,
                     bl_error *err)
{
    static const bl_probe_kind probes[BENCH_LIMITS] = {BL_PROBE_READ, BL_PROBE_COPY,
                                                       BL_PROBE_GATHER, BL_PROBE_FLOPS};
    const int exponent = (int)fmin(fmax(log2(footprint), BENCH_SMALLEST), BENCH_LARGEST);
    const int64_t bytes = (int64_t)1 << exponent;
    double *rate = &rates->per_second[limit][exponent];
    if (*rate == 0) {
        BL_TRY(run_probe(rates->device, probes[limit], bytes, rate, err));
        if (limit == BENCH_COPY)
            BL_TRY(run_probe(rates->device, BL_PROBE_STREAMED_COPY, bytes, rate, err));
    }
    *per_second = *rate;
    return BL_OK;
}

bl_status bench_floor_of(bench_rates *rates, bench_work work, bench_floor *out, bl_error *err)
{
    /* Each byte written is paired with one read, as in a copy. */
    const double copied = work.written + fmin(work.read, work.written);
    const double amounts[BENCH_LIMITS] = {work.read + work.written - copied, copied, work.gathers,
                                          work.flops};
    const double footprint = work.footprint > 0 ? work.footprint : work.read + work.written;
    const double ranges[BENCH_LIMITS] = {footprint, footprint,
                                         work.gathered > 0 ? work.gathered : footprint, 1};
    double seconds[BENCH_LIMITS] = {0};
    for (bench_limit limit = 0; limit < BENCH_LIMITS; limit++) {
        double rate = 1;
        if (amounts[limit] > 0)
            BL_TRY(bench_rate(rates, limit, ranges[limit], &rate, err));
        seconds[limit] = amounts[limit] / rate;
    }
    const bench_floor floors[] = {{seconds[BENCH_READ] + seconds[BENCH_COPY], "bandwidth"},
                                  {seconds[BENCH_GATHER], "gathers"},
                                  {seconds[BENCH_FLOPS], "flops"}};
    *out = (bench_floor){0};
    for (size_t i = 0; i < sizeof floors / sizeof *floors; i++)
        if (floors[i].seconds > out->seconds)
            *out = floors[i];
    return BL_OK;
}
