/* How x acts on the linear model: through the penalties, or through the weights of the rows. */
#include "math/wide.h"

/* BL_WIDE neighbouring features of one agent. */
typedef struct {
    int64_t agent, first, count;
} features;

BL_INLINE int64_t items_in(bl_vec vec)
{
    return vec.rows * bl_div_up(vec.length, BL_WIDE);
}

BL_INLINE features features_of(bl_vec vec, int64_t item)
{
    const int64_t per_row = bl_div_up(vec.length, BL_WIDE), first = item % per_row * BL_WIDE;
    const features at = {item / per_row, first, bl_min_int(BL_WIDE, vec.length - first)};
    return at;
}

BL_DEVICE_FUNCTION wide load_at(const real *row, features at)
{
    return at.count == BL_WIDE ? wide_load(row + at.first)
                               : wide_load_part(row + at.first, at.count);
}

BL_DEVICE_FUNCTION wide x_scale_at(const void *x_scale, features at)
{
    return x_scale ? load_at((const real *)x_scale, at) : wide_of(1);
}

BL_ITEM(ridge_item, bl_ridge_args)
{
    const features at = features_of(args->ridge, item);
    const wide x = load_at(bl_row(args->x, at.agent), at) * x_scale_at(args->x_scale, at);
    wide_store_part(bl_row(args->ridge, at.agent) + at.first, (real)args->scale * wide_exp(x),
                    at.count);
}

BL_KERNEL(ridge)
{
    BL_RUN_ITEMS(ridge_item, args, items_in(args->ridge), 64);
}

#define PAIRED(args, a, b) ((args)->difference ? ((a) - (b)) * ((a) + (b)) : (a) * (b))

BL_DEVICE_FUNCTION wide sum_over_classes(const bl_ridge_gradient_args *args, features at)
{
    const bl_weight_layout layout = args->layout;
    const real *a = bl_row(args->a, at.agent), *b = bl_row(args->b, at.agent);
    wide sum = wide_of(0);
    if (layout.panel == 1) {
        for (int64_t start = 0; start < layout.classes * layout.features; start += layout.features)
            sum += PAIRED(args, load_at(a + start, at), load_at(b + start, at));
        return sum;
    }
    /* Each feature's classes lie together: multiply them in bulk, and add them up across. */
    for (int64_t first = 0; first < layout.width; first += BL_SPARSE_PANEL) {
        const int64_t width = bl_min_int(BL_SPARSE_PANEL, layout.width - first);
        const int64_t start = first * layout.features + at.first * width;
        real products[BL_WIDE * BL_SPARSE_PANEL], across[BL_WIDE];
        for (int64_t i = 0; i < width * BL_WIDE; i += BL_WIDE)
            wide_store(products + i,
                       PAIRED(args, wide_load(a + start + i), wide_load(b + start + i)));
        for (int64_t c = 0; c < width; c++) {
            for (int64_t j = 0; j < BL_WIDE; j++)
                across[j] = products[j * width + c];
            sum += wide_load(across);
        }
    }
    return sum;
}

BL_ITEM(ridge_gradient_item, bl_ridge_gradient_args)
{
    const features at = features_of(args->out, item);
    const wide slope = (real)bl_num_at(args->factor, at.agent) * x_scale_at(args->x_scale, at) *
                       load_at(bl_row(args->ridge, at.agent), at);
    wide_store_part(bl_row(args->out, at.agent) + at.first, slope * sum_over_classes(args, at),
                    at.count);
}

BL_KERNEL(ridge_gradient)
{
    BL_RUN_ITEMS(ridge_gradient_item, args, items_in(args->out), 16 * args->layout.width);
}

enum { PLACES_PER_TEAM = 1024 };

BL_DEVICE_FUNCTION int64_t x_entry_at(const bl_row_control *control, int64_t place)
{
    return control->x_entry[control->rows.row ? control->rows.row[place] : place];
}

/* Teams go over the agents, and over stretches of their lower rows. */
typedef struct {
    int64_t agent, first, count;
} stretch;

BL_DEVICE_FUNCTION stretch stretch_of(const bl_selection *rows, int64_t team, int64_t most)
{
    const int64_t agent = team % rows->agents, *ends = rows->offsets[BL_LOWER_ROWS] + agent;
    const int64_t first = ends[0] + team / rows->agents * most;
    const stretch own = {agent, first, bl_min_int(most, ends[1] - first)};
    return own;
}

#define RUN_STRETCHES(name, args, most)                                                            \
    BL_RUN_TEAMS(                                                                                  \
        name, args,                                                                                \
        (args)->control.rows.agents *bl_div_up((args)->control.rows.longest[BL_LOWER_ROWS], most), \
        16 * bl_min_int((args)->control.rows.longest[BL_LOWER_ROWS], most))

BL_TEAM(row_weights_team, bl_row_weights_args)
{
    const stretch own = stretch_of(&args->control.rows, team, PLACES_PER_TEAM);
    const real *plain = (const real *)args->control.rows.weight;
    BL_EACH (i, own.count) {
        const int64_t place = own.first + i;
        const real x = bl_row(args->control.x, own.agent)[x_entry_at(&args->control, place)];
        ((real *)args->weight)[place] = plain[place] / (1 + BL_MATH(exp)(-x));
    }
}

BL_KERNEL(row_weights)
{
    RUN_STRETCHES(row_weights_team, args, PLACES_PER_TEAM);
}

BL_DEVICE_FUNCTION void add_row_slope(const bl_row_weight_gradient_args *args, int64_t agent,
                                      int64_t place)
{
    const bl_selection *rows = &args->control.rows;
    const int64_t entry = x_entry_at(&args->control, place);
    const real small = BL_MATH(exp)(-BL_MATH(fabs)(bl_row(args->control.x, agent)[entry]));
    const real value =
        ((const real *)args->a)[place] - (args->b ? ((const real *)args->b)[place] : 0);
    const real weight =
        (real)(bl_num_at(args->factor, agent) * rows->scale) * ((const real *)rows->weight)[place];
    bl_row(args->out, agent)[entry] += weight * value * small / ((1 + small) * (1 + small));
}

BL_TEAM(all_slopes_team, bl_row_weight_gradient_args)
{
    const stretch own = stretch_of(&args->control.rows, team, PLACES_PER_TEAM);
    BL_EACH (i, own.count)
        add_row_slope(args, own.agent, own.first + i);
}

/* A batch may hold a row twice, so each of these many members takes the rows of its own residue. */
enum { RESIDUES = BL_WIDE == 1 ? 64 : 1 };

BL_TEAM(batch_slopes_team, bl_row_weight_gradient_args)
{
    const stretch own = stretch_of(&args->control.rows, team, INT32_MAX);
    BL_EACH (residue, RESIDUES)
        for (int64_t place = own.first; place < own.first + own.count; place++)
            if (args->control.rows.row[place] % RESIDUES == residue)
                add_row_slope(args, own.agent, place);
}

BL_KERNEL(row_weight_gradient)
{
    if (args->control.rows.row)
        RUN_STRETCHES(batch_slopes_team, args, INT32_MAX);
    else
        RUN_STRETCHES(all_slopes_team, args, PLACES_PER_TEAM);
}
