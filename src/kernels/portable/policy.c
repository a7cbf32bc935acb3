/* The softmax policy of actor-critic. */
#include "math/matrix.h"

/* An item takes so many states, so that their exponentials fill wides. */
BL_ITEM(policy_item, bl_policy_args)
{
    const int64_t actions = args->out.length, first = item * BL_WIDE * actions;
    const int64_t end = bl_min_int(first + BL_WIDE * actions, args->logits.length);
    const real *logits = (const real *)args->logits.data;
    real *out = (real *)args->out.data;
    for (int64_t state = first; state < end; state += actions) {
        real most = logits[state];
        for (int64_t pair = state; pair < state + actions; pair++)
            most = logits[pair] > most ? logits[pair] : most;
        for (int64_t pair = state; pair < state + actions; pair++)
            out[pair] = logits[pair] - most;
    }
    for (int64_t at = first; at < end; at += BL_WIDE)
        matrix_store(out + at, wide_exp(matrix_load(out + at, end - at)), end - at);
    for (int64_t state = first; state < end; state += actions) {
        real total = 0;
        for (int64_t pair = state; pair < state + actions; pair++)
            total += out[pair];
        for (int64_t pair = state; pair < state + actions; pair++)
            out[pair] *= 1 / total;
    }
}

BL_KERNEL(policy)
{
    BL_RUN_ITEMS(policy_item, args, bl_div_up(args->out.rows, BL_WIDE),
                 4 * args->out.length * BL_WIDE);
}

BL_DEVICE_FUNCTION real mean_of(bl_vec policy, bl_vec q, int64_t state)
{
    real mean = 0;
    for (int64_t pair = state * policy.length; pair < (state + 1) * policy.length; pair++)
        mean += ((const real *)policy.data)[pair] * ((const real *)q.data)[pair];
    return mean;
}

BL_ITEM(mean_item, bl_policy_mean_args)
{
    ((real *)args->out.data)[item] = mean_of(args->policy, args->q, item);
}

BL_KERNEL(policy_mean)
{
    BL_RUN_ITEMS(mean_item, args, args->policy.rows, args->policy.length);
}

BL_ITEM(spread_item, bl_policy_spread_args)
{
    const real *policy = (const real *)args->policy.data, *q = (const real *)args->q.data;
    const real *plus = (const real *)args->plus.vec.data,
               times = (real)bl_num_at(args->plus.times, 0);
    const real weight = ((const real *)args->weights.data)[item];
    const real mean = q ? mean_of(args->policy, args->q, item) : 0;
    for (int64_t pair = item * args->policy.length; pair < (item + 1) * args->policy.length; pair++)
        ((real *)args->out.data)[pair] =
            (plus ? times * plus[pair] : 0) + weight * policy[pair] * (q ? q[pair] - mean : 1);
}

BL_KERNEL(policy_spread)
{
    BL_RUN_ITEMS(spread_item, args, args->policy.rows, 2 * args->policy.length);
}
