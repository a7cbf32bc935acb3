/* Records the exchange of the border that share.h describes. Without peers it records nothing. */
#pragma once

#include "network/share.h"

/* `count` rows of a vector, from row `first`. */
static inline bl_vec bl_rows(const bl_plan *plan, bl_vec vec, int64_t first, int64_t count)
{
    if (!vec.data)
        return vec;
    return (bl_vec){(char *)vec.data + (size_t)(first * vec.stride) * bl_real_size(plan), count,
                    vec.length, vec.stride};
}

/* All of it must outlive the plan's programs. */
typedef struct {
    bl_plan *plan;
    bl_pool *pool;
    bl_ranks *ranks;
    const bl_share *share;
    const int32_t *packed; /* share->packed, on the device */
} bl_exchange;

typedef struct {
    bl_vec rows, mean;
    char *on_host; /* the rows themselves, or a place to pass them through */
} bl_border;

bl_border bl_border_new(const bl_exchange *exchange, int64_t length);

/* Packs the sums that other ranks and other stretches read, and starts the transfers. */
void bl_border_send(const bl_exchange *exchange, bl_border border, bl_sum mixed);
/* Waits for them. */
void bl_border_receive(const bl_exchange *exchange, bl_border border);

/* Both at once for numbers: fills the received rows of each args->halo. */
void bl_border_trade_numbers(const bl_exchange *exchange, const bl_gossip_numbers_args *args);
