/* The linear model behind every problem on labelled rows: one forward pass to logits, one formula
 * from logits to residuals, and one backward pass that ends in an update of the weights. */
#pragma once

#include "types.h"

#define BL_LINEAR_KERNELS(X)

typedef enum { BL_LOSS_SOFTMAX, BL_LOSS_LOGISTIC, BL_LOSS_SQUARED } bl_loss;

/* Where the weights lie in y. Classes go in panels of `panel`, the last of which may be narrower;
 * a panel holds `features` rows. So a panel of 1 is class-major. */
typedef struct {
    int64_t features; /* the length of a penalty vector, padding included */
    int64_t classes;  /* 1 for the logistic and squared losses */
    int64_t width;    /* classes, padding included */
    int64_t panel;
} bl_weight_layout;

BL_INLINE int64_t bl_weight_place(bl_weight_layout layout, int64_t feature, int64_t class_)
{
    const int64_t first = class_ / layout.panel * layout.panel;
    return first * layout.features + feature * bl_min_int(layout.panel, layout.width - first) +
           class_ - first;
}

/* Rows that g sums over, and rows that f does. */
typedef enum { BL_LOWER_ROWS, BL_UPPER_ROWS } bl_part;

/* The rows that a pass reads, each at a numbered place. There is a list of places per part and
 * agent; a pooled pass has one agent. Arrays are on the device. */
typedef struct {
    int64_t agents;
    const int64_t *offsets[2]; /* by part: agents + 1 places */
    int64_t first[2], last[2]; /* by part: the ends of `offsets`, for the host */
    int64_t longest[2];        /* by part: the longest list */
    const int32_t *row;        /* by place: the stored row; NULL: the place itself */
    const void *target;        /* reals by place: the class, or the value to fit */
    const void *weight;        /* reals by place */
    double scale;              /* of every weight */
} bl_selection;

/* Channel c multiplies the rows by in[c], turns the logits into residuals R, and forms
 * G = rows^T R + g * ridge * in[c]. P is the prediction, and e the target. */
typedef enum {
    /* One channel and no backward pass; for the results by place. */
    BL_PASS_SCORE,
    /* R = (g on lower rows, f on upper rows) * (P - e), and out = G. */
    BL_PASS_GRADIENT,
    /* The same G, then one accelerated step: `in` is the look-ahead point, and `out` the iterate.
     * Both move. Without momentum they are one vector. */
    BL_PASS_DESCEND,
    /* One channel on the lower rows: R = J(P, logits) with the stored P, and out = G. */
    BL_PASS_CURVATURE,
    /* One channel on the lower rows, with no forward pass: R = P (1 - P) with the stored P, and
     * out = (squared rows)^T R + ridge. Padding gets the ridge alone. */
    BL_PASS_DIAGONAL,
    /* in = {y, v} and out = {gy, hvp - fy}, with P from channel 0. On upper rows only channel 0
     * goes forward, and only channel 1 backward. */
    BL_PASS_DIRECTIONS
} bl_pass_kind;

typedef struct {
    bl_vec in, out;
    bl_num f, g; /* a part whose weight is the constant 0 is skipped */
    bl_num step, momentum;
    bl_num norm2; /* of `out`; optional, and only where the storage says that it fuses it */
} bl_channel;

typedef struct {
    bl_pass_kind kind;
    bl_loss loss;
    bl_weight_layout layout;
    bl_selection rows;
    bl_vec ridge; /* per agent and feature */
    int channels;
    bl_channel channel[BL_LANES];

    /* Reals by place. They concern channel 0, and each result may be NULL. */
    void *prediction;         /* class c of P at c * prediction_pitch + place */
    int64_t prediction_pitch; /* SCORE writes P; CURVATURE and DIAGONAL read it */
    void *row_loss, *row_hit; /* from SCORE, GRADIENT and DIRECTIONS; a hit is 1 or 0 */
    void *row_slope;          /* (P - e) . (logits of v), from CURVATURE and DIRECTIONS */

    /* DIRECTIONS, where the storage fuses it: dx = -ridge * (sum over classes of y v). Optional. */
    bl_vec dx;
    bl_num dx_norm2;
} bl_linear_pass;

BL_INLINE bool bl_goes_forward(const bl_linear_pass *pass, int channel, bl_part part)
{
    if (channel >= pass->channels || pass->kind == BL_PASS_DIAGONAL)
        return false;
    if (pass->kind == BL_PASS_DIRECTIONS)
        return channel == 0 || part == BL_LOWER_ROWS;
    return !bl_is_zero(part == BL_LOWER_ROWS ? pass->channel[channel].g : pass->channel[channel].f);
}

/* Under DIRECTIONS the channels' f are 0 and -1. */
BL_INLINE bool bl_goes_backward(const bl_linear_pass *pass, int channel, bl_part part)
{
    return channel < pass->channels && pass->channel[channel].out.data &&
           !bl_is_zero(part == BL_LOWER_ROWS ? pass->channel[channel].g : pass->channel[channel].f);
}
