#include "network/border.h"

static void *host_memory(const bl_exchange *exchange, int64_t count, size_t size)
{
    void *items = bl_pool_alloc(exchange->pool, count, size);
    if (!items)
        bl_plan_fail(exchange->plan, BL_ERR_MEMORY,
                     "no memory for the rows between ranks: they need %.0f bytes",
                     exchange->pool->refused_bytes);
    return items;
}

static void start_transfers(const bl_exchange *exchange, char *received, const char *sent,
                            size_t row_bytes)
{
    bl_ranks *ranks = exchange->ranks;
    for (int p = 0; p < exchange->share->peer_count; p++) {
        const bl_peer *peer = &exchange->share->peers[p];
        ranks->receive(ranks, peer->rank, received, (size_t)peer->received * row_bytes);
        ranks->send(ranks, peer->rank, sent, (size_t)peer->sent * row_bytes);
        received += (size_t)peer->received * row_bytes;
        sent += (size_t)peer->sent * row_bytes;
    }
}

bl_border bl_border_new(const bl_exchange *exchange, int64_t length)
{
    bl_plan *plan = exchange->plan;
    const bl_share *share = exchange->share;
    const bl_vec rows = bl_vector(plan, share->received + 1 + share->packed_count, length);
    bl_border border = {rows, bl_rows(plan, rows, share->received, 1), rows.data};
    if (share->peer_count > 0 && bl_plan_device(plan)->kind != BL_CPU)
        border.on_host =
            host_memory(exchange, (share->received + 1 + share->sent) * length, bl_real_size(plan));
    return border;
}

typedef struct {
    const bl_exchange *exchange;
    bl_border border;
} rows_call;

static bl_status send_rows(bl_plan *plan, const void *args, bl_error *err)
{
    const rows_call *call = args;
    const bl_share *share = call->exchange->share;
    char *host = call->border.on_host, *device = call->border.rows.data;
    const size_t row_bytes = (size_t)call->border.rows.length * bl_real_size(plan);
    const size_t start = (size_t)(share->received + 1) * row_bytes;
    if (host != device)
        BL_TRY(bl_read_array(plan, host + start, device + start, (size_t)share->sent * row_bytes,
                             err));
    start_transfers(call->exchange, host, host + start, row_bytes);
    return BL_OK;
}

static bl_status receive_rows(bl_plan *plan, const void *args, bl_error *err)
{
    const rows_call *call = args;
    const bl_vec rows = call->border.rows;
    call->exchange->ranks->finish(call->exchange->ranks);
    if (call->border.on_host != rows.data)
        bl_upload(plan, rows.data, call->border.on_host,
                  (size_t)(call->exchange->share->received * rows.length) * bl_real_size(plan));
    return bl_plan_status(plan, err);
}

void bl_border_send(const bl_exchange *exchange, bl_border border, bl_sum mixed)
{
    const bl_share *share = exchange->share;
    if (share->peer_count == 0)
        return;
    bl_plan *plan = exchange->plan;
    if (share->packed_count > 0)
        BL_RECORD(plan, pack_rows,
                  bl_rows(plan, border.rows, share->received + 1, share->packed_count),
                  exchange->packed, mixed);
    bl_record_host(plan, send_rows, &(rows_call){exchange, border}, sizeof(rows_call));
}

void bl_border_receive(const bl_exchange *exchange, bl_border border)
{
    if (exchange->share->peer_count > 0)
        bl_record_host(exchange->plan, receive_rows, &(rows_call){exchange, border},
                       sizeof(rows_call));
}

/* An agent's numbers travel together, so that each peer gets one message. */
typedef struct {
    const bl_exchange *exchange;
    bl_gossip_numbers_args gossip;
    double *column, *received, *sent;
} numbers_call;

static bl_status trade_numbers(bl_plan *plan, const void *args, bl_error *err)
{
    const numbers_call *call = args;
    const bl_share *share = call->exchange->share;
    const int count = call->gossip.count;
    for (int n = 0; n < count; n++) {
        const bl_num in = call->gossip.in[n];
        BL_TRY(bl_read_number(plan, in, call->column, err));
        for (int64_t row = 0; row < share->sent; row++)
            call->sent[row * count + n] = call->column[in.rows > 1 ? share->packed[row] : 0];
    }
    start_transfers(call->exchange, (char *)call->received, (const char *)call->sent,
                    (size_t)count * sizeof(double));
    call->exchange->ranks->finish(call->exchange->ranks);
    for (int n = 0; n < count; n++) {
        for (int64_t row = 0; row < share->received; row++)
            call->column[row] = call->received[row * count + n];
        bl_upload(plan, call->gossip.halo[n].data, call->column,
                  (size_t)share->received * sizeof(double));
    }
    return BL_OK;
}

void bl_border_trade_numbers(const bl_exchange *exchange, const bl_gossip_numbers_args *args)
{
    const bl_share *share = exchange->share;
    if (share->peer_count == 0)
        return;
    const numbers_call call = {
        exchange, *args,
        host_memory(exchange, bl_max_int(share->agents.count, share->received), sizeof(double)),
        host_memory(exchange, share->received * args->count, sizeof(double)),
        host_memory(exchange, share->sent * args->count, sizeof(double))};
    bl_record_host(exchange->plan, trade_numbers, &call, sizeof call);
}
