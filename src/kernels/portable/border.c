/* Gathers the rows that agents elsewhere read. */
#include "math/sum.h"
#include "math/wide.h"

enum { PIECE = 4096 };

BL_TEAM(pack_team, bl_pack_rows_args)
{
    const int64_t pieces = bl_div_up(args->out.length, PIECE), first = team % pieces * PIECE;
    const int64_t width = bl_min_int(PIECE, args->out.length - first);
    const int64_t agent = args->agents[team / pieces];
    real *out = bl_row(args->out, team / pieces) + first;
    const real *in[BL_SUM_TERMS];
    real times[BL_SUM_TERMS];
    const int terms = bl_terms_in_row(&args->sum, agent, first, in, times);
    BL_EACH (i, bl_div_up(width, BL_WIDE)) {
        const int64_t at = i * BL_WIDE, count = bl_min_int(BL_WIDE, width - at);
        wide sum = wide_of(0);
        for (int t = 0; t < terms; t++)
            sum += times[t] * wide_load_part(in[t] + at, count);
        wide_store_part(out + at, sum, count);
    }
}

BL_KERNEL(pack_rows)
{
    BL_RUN_TEAMS(pack_team, args, args->out.rows * bl_div_up(args->out.length, PIECE),
                 2 * bl_min_int(PIECE, args->out.length));
}
