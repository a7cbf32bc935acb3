#include "math/wide.h"

/* Independent sums, so that nothing waits for an earlier result. */
enum { CHAINS = 4, FLOP_CHAINS = 12, FLOP_TURNS = 512 };
enum {
    BLOCK_REALS = BL_PROBE_BYTES / sizeof(real),
    LINE_REALS = BL_PROBE_LINE_BYTES / sizeof(real),
    LINE_WIDES = (int)LINE_REALS / (int)BL_WIDE
};

BL_DEVICE_FUNCTION void leave_total(const bl_probe_args *args, int64_t team, const wide *sums)
{
    real lanes[BL_WIDE];
    wide_store(lanes, (sums[0] + sums[1]) + (sums[2] + sums[3]));
    double part = 0;
    for (int lane = 0; lane < BL_WIDE; lane++)
        part += lanes[lane];
    const double total = bl_team_sum(part);
    if (bl_team_leads())
        args->totals[team] = total;
}

BL_TEAM(read_team, bl_probe_args)
{
    const real *in = (const real *)args->in + team * BLOCK_REALS;
    wide sums[CHAINS] = {0};
    BL_EACH (i, BLOCK_REALS / CHAINS / BL_WIDE)
        for (int64_t k = 0; k < CHAINS; k++)
            sums[k] += wide_load(in + k * (BLOCK_REALS / CHAINS) + i * BL_WIDE);
    leave_total(args, team, sums);
}

BL_TEAM(copy_team, bl_probe_args)
{
    const real *in = (const real *)args->in + team * BLOCK_REALS;
    real *out = (real *)args->out + team * BLOCK_REALS;
    const bool streams = args->kind == BL_PROBE_STREAMED_COPY;
    BL_EACH (i, BLOCK_REALS / CHAINS / BL_WIDE) {
        wide values[CHAINS];
        for (int64_t k = 0; k < CHAINS; k++)
            values[k] = wide_load(in + k * (BLOCK_REALS / CHAINS) + i * BL_WIDE);
        for (int64_t k = 0; k < CHAINS; k++)
            if (streams)
                wide_stream(out + k * (BLOCK_REALS / CHAINS) + i * BL_WIDE, values[k]);
            else
                wide_store(out + k * (BLOCK_REALS / CHAINS) + i * BL_WIDE, values[k]);
    }
    wide_stream_end();
}

BL_TEAM(gather_team, bl_probe_args)
{
    const int32_t *lines = args->lines + team * BL_PROBE_GATHERS;
    wide sums[CHAINS] = {0};
    BL_EACH (i, (int64_t)BL_PROBE_GATHERS / CHAINS * LINE_WIDES)
        for (int k = 0; k < CHAINS; k++) {
            const int64_t line = lines[i / LINE_WIDES * CHAINS + k];
            sums[k] +=
                wide_load((const real *)args->in + line * LINE_REALS + i % LINE_WIDES * BL_WIDE);
        }
    leave_total(args, team, sums);
}

BL_TEAM(flops_team, bl_probe_args)
{
    const wide factor = wide_load((const real *)args->in);
    wide sums[FLOP_CHAINS];
    for (int k = 0; k < FLOP_CHAINS; k++)
        sums[k] = wide_of((real)k);
    BL_EACH (i, BL_PROBE_BLOCK_FLOPS / (2 * FLOP_CHAINS * FLOP_TURNS * BL_WIDE))
        for (int turn = 0; turn < FLOP_TURNS; turn++)
            for (int k = 0; k < FLOP_CHAINS; k++)
                sums[k] = sums[k] * factor + 1;
    for (int k = CHAINS; k < FLOP_CHAINS; k++)
        sums[k % CHAINS] += sums[k];
    leave_total(args, team, sums);
}

BL_KERNEL(probe)
{
    if (args->kind == BL_PROBE_READ)
        BL_RUN_TEAMS(read_team, args, args->blocks, BLOCK_REALS);
    else if (args->kind == BL_PROBE_GATHER)
        BL_RUN_TEAMS(gather_team, args, args->blocks, BL_PROBE_GATHERS * LINE_REALS);
    else if (args->kind == BL_PROBE_FLOPS)
        BL_RUN_TEAMS(flops_team, args, args->blocks, BL_PROBE_BLOCK_FLOPS);
    else
        BL_RUN_TEAMS(copy_team, args, args->blocks, BLOCK_REALS);
}
