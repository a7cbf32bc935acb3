/* The linear model behind every problem on labelled rows: one forward pass to logits, one formula
 * from logits to residuals, and one backward pass that ends in an update of the weights. */
#pragma once

#include "types.h"

#define BL_LINEAR_KERNELS(X) \
    X(ridge)                 \
    X(ridge_gradient) X(row_weights) X(row_weight_gradient) X(row_sum) X(draw_rows) X(sparse_pass)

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
    /* One channel on the lower rows, with no forward pass: R = the mean over classes of P (1 - P)
     * with the stored P, and out = (squared rows)^T R + ridge. Padding gets something positive. */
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

BL_INLINE bool bl_reads_part(const bl_linear_pass *pass, bl_part part)
{
    bool read = false;
    for (int c = 0; c < pass->channels; c++)
        read |= bl_goes_forward(pass, c, part) || bl_goes_backward(pass, c, part);
    return read;
}

/* ridge = scale * exp(x * x_scale). `x_scale` holds a real per feature, or is NULL for ones. */
typedef struct {
    bl_vec ridge, x;
    const void *x_scale;
    double scale;
} bl_ridge_args;

/* out = factor * x_scale * ridge * the sum over classes of a b, or of (a - b)(a + b). */
typedef struct {
    bl_vec out, ridge, a, b;
    const void *x_scale;
    bl_num factor;
    bool difference;
    bl_weight_layout layout;
} bl_ridge_gradient_args;

/* Training rows weighted by the sigmoid of an entry of x. */
typedef struct {
    bl_selection rows;      /* with the weights that they have before that */
    const int64_t *x_entry; /* by stored row */
    bl_vec x;
} bl_row_control;

/* Writes the weights of the lower rows, by place. */
typedef struct {
    bl_row_control control;
    void *weight;
} bl_row_weights_args;

/* Adds to `out` the x-gradient of factor * the weighted sum of (a - b), which are reals by place.
 * `b` may be NULL. */
typedef struct {
    bl_row_control control;
    bl_vec out;
    bl_num factor;
    const void *a, *b;
} bl_row_weight_gradient_args;

/* Each agent's weighted sum of reals by place, over one part. Without rows.weight, their sum.
 * Scratch: a double per agent and BL_REDUCE_BLOCK places of the longest list. */
typedef struct {
    bl_selection rows;
    bl_part part;
    const void *values;
    bl_num out;
} bl_row_sum_args;

/* Fills each agent's `size[part]` places with rows from its lists in `all`: drawn with replacement,
 * or, if there are `blocks`, every blocks-th one from `turn` on. */
typedef struct {
    bl_selection all;
    int64_t size[2], blocks;
    bl_num turn; /* the block, or else the number of the draw */
    uint64_t seed;
    int64_t first_agent;
    int32_t *row;
    void *target, *weight;
} bl_draw_rows_args;

/* The rows, or the columns, of a sparse matrix. Indices rise within a line. */
typedef struct {
    const int64_t *offsets;
    const int32_t *index;
    const void *value;
} bl_sparse_lines;

/* The first place in [first, last) whose index is `wanted` or more; `last` if there is none. */
BL_INLINE int64_t bl_first_at_least(const int32_t *index, int64_t first, int64_t last,
                                    int64_t wanted)
{
    while (first < last) {
        const int64_t middle = first + (last - first) / 2;
        if (index[middle] < wanted)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

enum {
    BL_SPARSE_PANEL = 16,   /* a last panel that is narrower is a power of two wide */
    BL_SPARSE_RANGE = 1024, /* the most lines in a block */
    BL_LONG_LINE = 512,     /* a GPU block shares a longer line */
    BL_SHORT_LINE = 16      /* a warp shares a longer one */
};

/* Neighbouring lines that one CPU task sums, and the runs that hold their entries. */
typedef struct {
    int64_t first, last, first_run, last_run;
} bl_sparse_block;

/* Lines cut into runs for the CPU. Within a block, runs that gather from the same stretch lie
 * together, so that it stays in the first cache, and runs of one length do, so that loops are
 * predicted. */
typedef struct {
    const bl_sparse_block *blocks;
    int64_t count; /* of blocks */
    bl_sparse_lines runs;
    const uint16_t *short_index; /* in place of runs.index, where they fit */
    const uint16_t *line;        /* by run: its line, counted from the block's first */
} bl_sparse_blocks;

/* Scratch: bl_sparse_scratch_reals(). */
typedef struct {
    bl_linear_pass pass;
    double row_entries; /* on average */

    /* Whether the pass has all training and validation rows as one agent's. In any other backward
     * pass, each agent's rows are added up one by one. */
    bool by_columns;
    bl_sparse_lines rows; /* all stored rows; the CPU has them only where `sides` is 0 */

    /* On the CPU, a pass over whole sets reads blocks. The blocks of columns are dealt to sides: a
     * thread that keeps to one side, or one panel, in both directions shares no weights. */
    int sides;
    bl_sparse_blocks row_blocks[2][2]; /* by part and side; a part's are alike in their lines */
    bl_sparse_blocks column_blocks[2]; /* by part; alike in their lines, and side after side */
    int64_t range; /* where rows are added up one by one: the features summed at a time */

    /* The rest is the GPU's. */
    bl_sparse_lines columns[2];              /* by part, and sorted from long to short */
    int64_t long_columns, longer_than_short; /* how many there are */
    /* cuSPARSE scores the test rows. Its reproducible product wants each entry's row. */
    const int32_t *test_row; /* by entry, from the first test row; NULL in any other pass */
    int64_t first_test_entry, test_entries;
} bl_sparse_pass_args;

/* Residuals are kept for the places from 0 to the end of the upper rows. */
BL_INLINE int64_t bl_residual_places(const bl_linear_pass *pass)
{
    return bl_round_up(pass->rows.last[BL_UPPER_ROWS], 16);
}

/* Room for one place's residuals, aligned for a GPU's vector loads. */
BL_INLINE int64_t bl_residual_width(const bl_linear_pass *pass)
{
    return bl_round_up(pass->layout.width, 4);
}

/* The most classes that the CPU takes at a time. */
BL_INLINE int64_t bl_sweep_width(bl_weight_layout layout)
{
    return bl_min_int(layout.width, BL_SPARSE_PANEL + layout.width % BL_SPARSE_PANEL);
}

/* A CPU thread's own: a block of sums or a tile of logits for each channel, or the sums of a range.
 */
BL_INLINE int64_t bl_sparse_thread_reals(const bl_sparse_pass_args *args)
{
    const int64_t tile =
        bl_max_int(BL_SPARSE_RANGE * 2 * BL_SPARSE_PANEL, 32 * args->pass.layout.width);
    return bl_max_int(BL_LANES * tile, args->range * bl_sweep_width(args->pass.layout));
}

/* The residuals of all channels, or one side's share of their logits. */
BL_INLINE int64_t bl_residual_reals(const bl_linear_pass *pass)
{
    return pass->channels * bl_residual_places(pass) * bl_residual_width(pass);
}

BL_INLINE int64_t bl_sparse_scratch_reals(const bl_sparse_pass_args *args, int64_t threads)
{
    return bl_max_int(args->sides, 1) * bl_residual_reals(&args->pass) +
           threads * bl_sparse_thread_reals(args);
}
