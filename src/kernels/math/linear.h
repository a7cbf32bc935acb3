/* The formulas of the linear model, for every storage and device. */
#pragma once

#include "math/descent.h"
#include "math/wide.h"

/* Up to BL_WIDE neighbouring places of one list. Class c of a channel's logits is the whole wide at
 * logits[channel] + c * pitch; entries past `count` may hold anything. */
typedef struct {
    bl_part part;
    int64_t agent, place, count;
    real *logits[BL_LANES];
    int64_t pitch;
} bl_row_tile;

/* An index that is not constant would keep the tile out of a GPU's registers. */
BL_INLINE real *bl_logits(const bl_row_tile *tile, int channel)
{
    return channel ? tile->logits[1] : tile->logits[0];
}

BL_INLINE wide bl_is_one(wide_mask condition)
{
    return wide_select(condition, wide_of(1), wide_of(0));
}

/* The e of P - e. */
BL_DEVICE_FUNCTION wide bl_wanted(bl_loss loss, wide target, int64_t class_)
{
    return loss == BL_LOSS_SOFTMAX ? bl_is_one(target == (real)class_) : target;
}

typedef struct {
    wide loss, hit;
} bl_row_scores;

BL_DEVICE_FUNCTION bl_row_scores bl_softmax(real *z, int64_t classes, int64_t pitch, wide target,
                                            bool scored)
{
    wide most = wide_load(z), best = wide_of(0), own = most, sum = wide_of(0);
    for (int64_t c = 1; c < classes; c++) {
        const wide logit = wide_load(z + c * pitch);
        if (scored) {
            best = wide_select(logit > most, wide_of((real)c), best);
            own = wide_select(target == (real)c, logit, own);
        }
        most = wide_max(most, logit);
    }
    for (int64_t c = 0; c < classes; c++) {
        const wide power = wide_exp(wide_load(z + c * pitch) - most);
        wide_store(z + c * pitch, power);
        sum += power;
    }
    const wide share = 1 / sum;
    for (int64_t c = 0; c < classes; c++)
        wide_store(z + c * pitch, wide_load(z + c * pitch) * share);
    const bl_row_scores scores = {scored ? wide_log(sum) + (most - own) : sum,
                                  bl_is_one(best == target)};
    return scores;
}

BL_DEVICE_FUNCTION bl_row_scores bl_logistic(real *z, wide target, bool scored)
{
    const wide logit = wide_load(z), small = wide_exp(-wide_max(logit, -logit));
    const wide against = (1 - 2 * target) * logit;
    wide_store(z, wide_select(logit > 0, wide_of(1), small) / (1 + small));
    const bl_row_scores scores = {scored ? wide_log1p(small) + wide_max(against, wide_of(0))
                                         : small,
                                  bl_is_one(bl_is_one(logit > 0) == target)};
    return scores;
}

/* Turns one channel's logits into P, and stores channel 0's results by place. */
BL_DEVICE_FUNCTION void bl_predict(const bl_linear_pass *pass, const bl_row_tile *tile, int channel,
                                   wide target)
{
    real *z = bl_logits(tile, channel);
    const bool scored = channel == 0 && (pass->row_loss || pass->row_hit);
    const wide miss = wide_load(z) - target;
    bl_row_scores scores = {miss * miss / 2, wide_of(0)};
    if (pass->loss == BL_LOSS_SOFTMAX)
        scores = bl_softmax(z, pass->layout.classes, tile->pitch, target, scored);
    else if (pass->loss == BL_LOSS_LOGISTIC)
        scores = bl_logistic(z, target, scored);
    if (scored && pass->row_loss)
        wide_store_part((real *)pass->row_loss + tile->place, scores.loss, tile->count);
    if (scored && pass->row_hit)
        wide_store_part((real *)pass->row_hit + tile->place, scores.hit, tile->count);
}

/* Class c of P: from channel 0 of the tile under DIRECTIONS, else as stored. */
BL_DEVICE_FUNCTION wide bl_prediction(const bl_linear_pass *pass, const bl_row_tile *tile,
                                      int64_t c)
{
    if (pass->kind == BL_PASS_DIRECTIONS)
        return wide_load(tile->logits[0] + c * tile->pitch);
    return wide_load_part((const real *)pass->prediction + c * pass->prediction_pitch + tile->place,
                          tile->count);
}

BL_DEVICE_FUNCTION wide bl_variance(bl_loss loss, wide p)
{
    return loss == BL_LOSS_SQUARED ? wide_of(1) : p * (1 - p);
}

/* Turns the logits u of v into weight * J(P, u). */
BL_DEVICE_FUNCTION void bl_curve(const bl_linear_pass *pass, const bl_row_tile *tile, real *u,
                                 wide target, wide weight)
{
    const int64_t classes = pass->layout.classes;
    wide mean = wide_of(0), own = wide_of(0);
    for (int64_t c = 0; c < classes; c++)
        own += bl_wanted(pass->loss, target, c) * wide_load(u + c * tile->pitch);
    /* The softmax ignores a common shift. This one keeps a confident row from cancelling. */
    const wide shift = pass->loss == BL_LOSS_SOFTMAX ? own : wide_of(0);
    for (int64_t c = 0; c < classes; c++)
        mean += bl_prediction(pass, tile, c) * (wide_load(u + c * tile->pitch) - shift);
    if (pass->row_slope)
        wide_store_part((real *)pass->row_slope + tile->place, mean - (own - shift), tile->count);
    for (int64_t c = 0; c < classes; c++) {
        const wide p = bl_prediction(pass, tile, c);
        const wide logit = wide_load(u + c * tile->pitch) - shift;
        wide_store(u + c * tile->pitch,
                   weight * (pass->loss == BL_LOSS_SOFTMAX ? p * (logit - mean)
                                                           : bl_variance(pass->loss, p) * logit));
    }
}

/* Turns P, in channel `from`, into weight * (P - e) in channel `to`. */
BL_DEVICE_FUNCTION void bl_miss(const bl_linear_pass *pass, const bl_row_tile *tile, int from,
                                int to, wide target, wide weight)
{
    const bl_channel *channel = &pass->channel[to];
    weight *= (real)bl_num_at(tile->part == BL_LOWER_ROWS ? channel->g : channel->f, tile->agent);
    /* 1 - P of the right class is summed from the others, which keeps its digits when P is near 1.
     */
    wide others = wide_of(0);
    for (int64_t c = 0; pass->loss == BL_LOSS_SOFTMAX && c < pass->layout.classes; c++)
        others += wide_select(target == (real)c, wide_of(0),
                              wide_load(bl_logits(tile, from) + c * tile->pitch));
    for (int64_t c = 0; c < pass->layout.classes; c++) {
        const wide p = wide_load(bl_logits(tile, from) + c * tile->pitch);
        const wide miss =
            pass->loss == BL_LOSS_SOFTMAX ? wide_select(target == (real)c, -others, p) : p - target;
        wide_store(bl_logits(tile, to) + c * tile->pitch, weight * miss);
    }
}

/* The middle of every pass: from the logits of the channels that go forward to the residuals of
 * those that go backward, in place. */
BL_DEVICE_FUNCTION void bl_residuals(const bl_linear_pass *pass, const bl_row_tile *tile)
{
    const wide target = wide_load_part((const real *)pass->rows.target + tile->place, tile->count);
    const wide weight = (real)pass->rows.scale *
                        wide_load_part((const real *)pass->rows.weight + tile->place, tile->count);
    switch (pass->kind) {
    case BL_PASS_SCORE:
        bl_predict(pass, tile, 0, target);
        for (int64_t c = 0; pass->prediction && c < pass->layout.classes; c++)
            wide_store_part((real *)pass->prediction + c * pass->prediction_pitch + tile->place,
                            wide_load(tile->logits[0] + c * tile->pitch), tile->count);
        break;
    case BL_PASS_GRADIENT:
    case BL_PASS_DESCEND:
        for (int channel = 0; channel < pass->channels; channel++)
            if (bl_goes_forward(pass, channel, tile->part)) {
                bl_predict(pass, tile, channel, target);
                bl_miss(pass, tile, channel, channel, target, weight);
            }
        break;
    case BL_PASS_CURVATURE:
        bl_curve(pass, tile, tile->logits[0], target, weight);
        break;
    case BL_PASS_DIAGONAL: {
        wide mean = weight * 0;
        for (int64_t c = 0; c < pass->layout.classes; c++)
            mean += bl_variance(pass->loss, bl_prediction(pass, tile, c));
        mean *= weight / (real)pass->layout.classes;
        for (int64_t c = 0; c < pass->layout.classes; c++)
            wide_store(tile->logits[0] + c * tile->pitch, mean);
        break;
    }
    case BL_PASS_DIRECTIONS:
        bl_predict(pass, tile, 0, target);
        if (tile->part == BL_LOWER_ROWS)
            bl_curve(pass, tile, tile->logits[1], target, weight);
        bl_miss(pass, tile, 0, tile->part == BL_LOWER_ROWS ? 0 : 1, target, weight);
        break;
    }
}

/* What ends one channel's backward pass for one agent. */
typedef struct {
    real *in, *out;
    real g, step, momentum;
} bl_finish;

BL_INLINE bl_finish bl_finish_of(const bl_linear_pass *pass, int channel, int64_t agent)
{
    const bl_channel *own = &pass->channel[channel];
    const bl_finish finish = {(real *)own->in.data + agent * own->in.stride,
                              (real *)own->out.data + agent * own->out.stride,
                              (real)bl_num_at(own->g, agent), (real)bl_num_at(own->step, agent),
                              (real)bl_num_at(own->momentum, agent)};
    return finish;
}

/* Ends a backward pass for the weights at `place`, given `sum` = rows^T R there. A macro, so that
 * it serves any vector `type`, which `load(from)` and `store(to, value)` move. */
#define BL_FINISH_WEIGHTS(type, load, store, kind, finish, place, sum, ridge)               \
    do {                                                                                    \
        if ((kind) == BL_PASS_DIAGONAL) {                                                   \
            store((finish).out + (place), (sum) + (ridge));                                 \
            break;                                                                          \
        }                                                                                   \
        const type look_ = load((finish).in + (place));                                     \
        const type gradient_ = (sum) + (finish).g * (ridge)*look_;                          \
        if ((kind) != BL_PASS_DESCEND) {                                                    \
            store((finish).out + (place), gradient_);                                       \
            break;                                                                          \
        }                                                                                   \
        const type next_ = BL_DESCENT_NEXT(look_, gradient_, (finish).step);                \
        if ((finish).in != (finish).out) {                                                  \
            const type last_ = load((finish).out + (place));                                \
            store((finish).in + (place), BL_DESCENT_LOOK(next_, last_, (finish).momentum)); \
        }                                                                                   \
        store((finish).out + (place), next_);                                               \
    } while (0)

/* What the backward pass multiplies a residual by, given the entry of the row. */
BL_INLINE real bl_entry_weight(const bl_linear_pass *pass, real entry)
{
    return pass->kind == BL_PASS_DIAGONAL ? entry * entry : entry;
}
