/* Orthonormal frames, by Gram and Schmidt's method applied twice. */
#include "math/matrix.h"

typedef struct {
    bl_frame_reveal_args call;
    real *overlaps;
} revealing;

BL_DEVICE_FUNCTION double team_norm(const real *vector, int64_t length)
{
    double part = 0;
    BL_EACH (i, length)
        part += (double)vector[i] * vector[i];
    return sqrt(bl_team_sum(part));
}

/* Makes row `seen` of the basis orthonormal to those before it, unless they span it already. */
BL_DEVICE_FUNCTION bool absorb(bl_vec basis, int64_t seen, real *overlaps)
{
    const int64_t length = basis.length;
    const matrix_view rows = matrix_block(basis, seen, 0);
    real *vector = (real *)basis.data + seen * length;
    const double whole = team_norm(vector, length);
    for (int pass = 0; pass < 2 && whole > 0; pass++) {
        BL_EACH (i, bl_div_up(seen, BL_WIDE))
            matrix_store(overlaps + i * BL_WIDE, matrix_dots(rows, vector, i * BL_WIDE),
                         seen - i * BL_WIDE);
        bl_team_sync();
        BL_EACH (piece, bl_div_up(length, BL_PIECE)) {
            wide known[BL_PIECE_WIDES];
            matrix_blend(rows, overlaps, piece * BL_PIECE, known);
            BL_EACH_WIDE (w, at, piece * BL_PIECE, length)
                matrix_store(vector + at, matrix_load(vector + at, length - at) - known[w],
                             length - at);
        }
        bl_team_sync();
    }
    const double remainder = team_norm(vector, length);
    if (!(remainder > 1e-13 * whole))
        return false;
    BL_EACH (i, length)
        vector[i] = (real)(vector[i] / remainder);
    return true;
}

BL_TEAM(reveal_team, revealing)
{
    const bl_frame_reveal_args *call = &args->call;
    const int64_t clock = (int64_t)bl_num_at(call->clock, 0), length = call->basis.length;
    if (clock >= call->calls)
        return;
    real *basis = (real *)call->basis.data;
    int64_t seen = (int64_t)bl_num_at(call->seen, 0);
    if (call->query.data) {
        BL_EACH (i, length)
            basis[seen * length + i] = bl_row(call->query, 0)[i];
        seen += absorb(call->basis, seen, args->overlaps);
    }
    if (call->schedule[clock] >= 0) {
        real *direction = basis + seen * length;
        BL_EACH (i, length)
            direction[i] = (real)bl_random_normal(call->stream, (uint64_t)clock, (uint64_t)i);
        seen += absorb(call->basis, seen, args->overlaps);
        BL_EACH (i, length)
            bl_row(call->frame, call->schedule[clock])[i] = direction[i];
    }
    bl_team_sync();
    if (bl_team_leads())
        call->seen.data[0] = (double)seen;
}

BL_KERNEL(frame_reveal)
{
    const revealing job = {*args, (real *)device->scratch};
    BL_RUN_TEAMS(reveal_team, &job, 1, 8 * args->basis.rows * args->basis.length);
}
