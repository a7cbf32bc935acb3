#include "network/ranks.h"

/* Entries of a vector that are summed over the ranks at a time. */
enum { STAGE = 16384 };

bl_agents bl_agents_of(int64_t total, int rank, int ranks)
{
    const int64_t first = total * rank / ranks;
    return (bl_agents){total, first, total * (rank + 1) / ranks - first};
}

void bl_ranks_share(bl_ranks *ranks, void *bytes, size_t size)
{
    if (ranks)
        ranks->broadcast(ranks, 0, bytes, size);
}

bool bl_ranks_alike(bl_ranks *ranks, uint64_t value)
{
    uint64_t first = value;
    bl_ranks_share(ranks, &first, sizeof first);
    return first == value;
}

void bl_ranks_largest(bl_ranks *ranks, double *values, int64_t count)
{
    if (ranks)
        ranks->total(ranks, BL_TOTAL_MAX, values, count);
}

bl_status bl_ranks_agree(bl_ranks *ranks, bl_status status, bl_error *err)
{
    if (!ranks)
        return status;
    double from_the_end = status == BL_OK ? 0 : ranks->count - ranks->rank;
    bl_ranks_largest(ranks, &from_the_end, 1);
    if (from_the_end == 0)
        return BL_OK;
    const int from = ranks->count - (int)from_the_end;
    bl_error failure = {0};
    if (status != BL_OK)
        bl_error_set(&failure, status, "%s", err ? err->message : "");
    ranks->broadcast(ranks, from, &failure, sizeof failure);
    return from == 0 ? bl_fail(err, failure.status, "%s", failure.message)
                     : bl_fail(err, failure.status, "rank %d: %s", from, failure.message);
}

typedef struct {
    bl_ranks *ranks;
    bl_total_op op;
    bl_num out, in;
} number_call;

static bl_status total_number(bl_plan *plan, const void *args, bl_error *err)
{
    const number_call *call = args;
    double value;
    BL_TRY(bl_read_number(plan, call->in, &value, err));
    call->ranks->total(call->ranks, call->op, &value, 1);
    bl_write_number(plan, call->out, &value);
    return BL_OK;
}

bl_num bl_ranks_total(bl_plan *plan, bl_ranks *ranks, bl_total_op op, bl_num num)
{
    if (!ranks)
        return num;
    const number_call call = {ranks, op, bl_number(plan, 1, 0), num};
    bl_record_host(plan, total_number, &call, sizeof call);
    return call.out;
}

static double share_of(bl_agents agents)
{
    return (double)agents.count / (double)agents.total;
}

bl_num bl_ranks_mean(bl_plan *plan, bl_ranks *ranks, bl_agents agents, bl_num num)
{
    return ranks ? bl_ranks_total(plan, ranks, BL_TOTAL_SUM, bl_scaled(share_of(agents), num))
                 : num;
}

typedef struct {
    bl_ranks *ranks;
    bl_vec vec;
    double share;
} vector_call;

static bl_status average_vector(bl_plan *plan, const void *args, bl_error *err)
{
    const vector_call *call = args;
    double stage[STAGE];
    for (int64_t first = 0; first < call->vec.length; first += STAGE) {
        const bl_vec part = {(char *)call->vec.data + (size_t)first * bl_real_size(plan), 1,
                             bl_min_int(STAGE, call->vec.length - first)};
        BL_TRY(bl_read_vector(plan, part, stage, err));
        for (int64_t i = 0; i < part.length; i++)
            stage[i] *= call->share;
        call->ranks->total(call->ranks, BL_TOTAL_SUM, stage, part.length);
        bl_write_vector(plan, part, stage);
    }
    return BL_OK;
}

void bl_ranks_average(bl_plan *plan, bl_ranks *ranks, bl_agents agents, bl_vec vec)
{
    const vector_call call = {ranks, vec, share_of(agents)};
    if (ranks && vec.data)
        bl_record_host(plan, average_vector, &call, sizeof call);
}
