#include "data/split.h"

#include "math/random.h"

#include <inttypes.h>

/* The places of a subset's rows, sorted stably by label. Regression rows are one class. */
typedef struct {
    int64_t classes;
    int64_t *starts; /* classes + 1 */
    int64_t *places;
} by_class;

static int32_t label_at(bl_subset rows, int64_t place)
{
    return rows.source->labels ? rows.source->labels[bl_subset_row(rows, place)] : 0;
}

static bool sort_by_class(bl_pool *pool, bl_subset rows, by_class *out)
{
    out->classes = rows.source->labels ? rows.source->classes : 1;
    out->starts = BL_NEW(pool, int64_t, out->classes + 2);
    out->places = BL_NEW(pool, int64_t, rows.count);
    if (!out->starts || !out->places)
        return false;
    for (int64_t j = 0; j < rows.count; j++)
        out->starts[label_at(rows, j) + 2]++;
    for (int64_t c = 0; c < out->classes; c++)
        out->starts[c + 2] += out->starts[c + 1];
    for (int64_t j = 0; j < rows.count; j++)
        out->places[out->starts[label_at(rows, j) + 1]++] = j;
    return true;
}

/* Draws half of each class. The odd rows take turns, but a class's only row always trains. */
static bool deal_halves(bl_subset rows, uint64_t seed, bool *validates)
{
    const bl_stream stream = {seed, BL_PURPOSE('h', 'o', 'l', 'd')};
    bl_pool scratch = {0};
    by_class sorted;
    const bool fits = sort_by_class(&scratch, rows, &sorted);
    int64_t lead = 0; /* of training over validation */
    for (int64_t c = 0; fits && c < sorted.classes; c++) {
        int64_t *places = sorted.places + sorted.starts[c];
        const int64_t count = sorted.starts[c + 1] - sorted.starts[c];
        const int64_t held = count / 2 + (count > 1 && count % 2 && lead > 0);
        for (int64_t j = 0; j < held; j++) {
            const int64_t k = j + bl_random_below(stream, (uint64_t)c, (uint64_t)j, count - j);
            validates[places[k]] = true;
            places[k] = places[j];
        }
        lead += count - 2 * held;
    }
    bl_pool_clear(&scratch);
    return fits;
}

bl_status bl_split_halves(bl_pool *pool, bl_subset rows, bl_holdout holdout, uint64_t seed,
                          bl_subset *train, bl_subset *val, bl_error *err)
{
    int64_t *order = BL_NEW(pool, int64_t, rows.count);
    bool *validates = BL_NEW(pool, bool, rows.count);
    if (!order || !validates ||
        (holdout == BL_HOLDOUT_RANDOM && !deal_halves(rows, seed, validates)))
        return bl_fail(err, BL_ERR_MEMORY, "no memory to split %" PRId64 " rows", rows.count);
    int64_t held = 0;
    for (int64_t j = 0; j < rows.count; j++) {
        validates[j] |= holdout == BL_HOLDOUT_ALTERNATE && j % 2;
        held += validates[j];
    }
    if (held == 0)
        return bl_fail(err, BL_ERR_DATA, "%" PRId64 " rows are too few to hold any out",
                       rows.count);
    int64_t *next[2] = {order, order + rows.count - held};
    *train = (bl_subset){rows.source, rows.count - held, next[0]};
    *val = (bl_subset){rows.source, held, next[1]};
    for (int64_t j = 0; j < rows.count; j++)
        *next[validates[j]]++ = bl_subset_row(rows, j);
    bl_pool_drop(pool, validates);
    return BL_OK;
}

/* The logarithm of a Gamma(shape) draw, by Marsaglia and Tsang's method. The draw itself underflows
 * at small shapes. */
static double log_gamma_draw(bl_stream stream, uint64_t draw, double shape)
{
    const double boost = log(bl_random_uniform(stream, draw, 0)) / shape;
    const double d = shape + 2.0 / 3;
    for (uint64_t index = 1;; index += 2) {
        const double z = bl_random_normal(stream, draw, index);
        const double v = pow(1 + z / sqrt(9 * d), 3);
        const double u = bl_random_uniform(stream, draw, index + 1);
        if (v > 0 && log(u) < z * z / 2 + d * (1 - v + log(v)))
            return log(d * v) + boost;
    }
}

static void draw_shares(const bl_partition *partition, int64_t label, double *shares)
{
    const bl_stream stream = {partition->seed, BL_PURPOSE('d', 'i', 'r', 'i')};
    const int64_t n = partition->agents;
    double top = -INFINITY, total = 0;
    for (int64_t a = 0; a < n; a++) {
        shares[a] = log_gamma_draw(stream, (uint64_t)(label * n + a), partition->alpha);
        top = fmax(top, shares[a]);
    }
    for (int64_t a = 0; a < n; a++)
        total += shares[a] = exp(shares[a] - top);
    for (int64_t a = 0; a < n; a++)
        shares[a] /= total;
}

static void deal_by_shares(const int64_t *places, int64_t count, const double *shares,
                           int64_t agents, int64_t *owners)
{
    int64_t agent = 0;
    double reached = shares[0];
    for (int64_t j = 0; j < count; j++) {
        while (agent + 1 < agents && reached <= ((double)j + 0.5) / (double)count)
            reached += shares[++agent];
        owners[places[j]] = agent;
    }
}

static int64_t fuller(const int64_t *held, int64_t a, int64_t b)
{
    return held[a] > held[b] || (held[a] == held[b] && a < b) ? a : b;
}

/* Each empty agent in turn takes the last row of the agent that has most. A tournament tree over
 * the agents, with leaves at n..2n-1, finds that one in logarithmic time. */
static bool feed_empty_agents(bl_pool *scratch, int64_t rows, int64_t n, int64_t *owners)
{
    int64_t *held = BL_NEW(scratch, int64_t, n), *last = BL_NEW(scratch, int64_t, n);
    int64_t *before = BL_NEW(scratch, int64_t, rows), *winner = BL_NEW(scratch, int64_t, 2 * n);
    if (!held || !last || !before || !winner)
        return false;
    for (int64_t j = 0; j < rows; j++) {
        before[j] = last[owners[j]];
        last[owners[j]] = j;
        held[owners[j]]++;
    }
    for (int64_t node = 2 * n - 1; node > 0; node--)
        winner[node] = node >= n ? node - n : fuller(held, winner[2 * node], winner[2 * node + 1]);
    for (int64_t agent = 0; agent < n; agent++) {
        if (held[agent] > 0)
            continue;
        const int64_t giver = winner[1];
        owners[last[giver]] = agent;
        last[giver] = before[last[giver]];
        held[giver]--;
        for (int64_t node = (n + giver) / 2; node > 0; node /= 2)
            winner[node] = fuller(held, winner[2 * node], winner[2 * node + 1]);
    }
    return true;
}

static bool partition_by_class(bl_pool *scratch, bl_subset rows, const bl_partition *partition,
                               int64_t *owners)
{
    const int64_t n = partition->agents;
    by_class sorted;
    double *drawn = BL_NEW(scratch, double, n);
    if (!drawn || !sort_by_class(scratch, rows, &sorted))
        return false;
    if (partition->kind == BL_PARTITION_BY_LABEL) {
        for (int64_t rank = 0; rank < rows.count; rank++)
            owners[sorted.places[rank]] = rank * n / rows.count;
        return true;
    }
    for (int64_t c = 0; c < sorted.classes; c++) {
        if (!partition->shares)
            draw_shares(partition, c, drawn);
        deal_by_shares(sorted.places + sorted.starts[c], sorted.starts[c + 1] - sorted.starts[c],
                       partition->shares ? partition->shares + c * n : drawn, n, owners);
    }
    return feed_empty_agents(scratch, rows.count, n, owners);
}

bl_status bl_partition_rows(bl_pool *pool, bl_subset rows, const bl_partition *partition,
                            const char *part, int64_t **owners, bl_error *err)
{
    if (partition->agents > rows.count)
        return bl_fail(err, BL_ERR_CONFIG,
                       "more agents (%" PRId64 ") than %s rows (%" PRId64
                       "): every agent needs a row",
                       partition->agents, part, rows.count);
    *owners = BL_NEW(pool, int64_t, rows.count);
    if (!*owners)
        return bl_pool_fail(pool, "the partition", err);
    if (partition->kind == BL_PARTITION_IID) {
        for (int64_t j = 0; j < rows.count; j++)
            (*owners)[j] = j % partition->agents;
        return BL_OK;
    }
    bl_pool scratch = {0};
    const bl_status status = partition_by_class(&scratch, rows, partition, *owners)
                                 ? BL_OK
                                 : bl_pool_fail(&scratch, "the partition", err);
    bl_pool_clear(&scratch);
    return status;
}
