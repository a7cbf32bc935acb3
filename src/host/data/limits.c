#include "data/limits.h"

#include "ops/linear.h"

#include <string.h>

/* Gaps, in ranges of the other cells. */
#define CODE_GAP 1.5 /* before 99, -999 and their kin */
#define FEATURE_GAP 4.0
#define TARGET_GAP 10.0
#define ANY_GAP 100.0
#define ANY_TARGET_GAP 1e6
#define UNSEEN_GAP 1e4 /* a growing series may go so far past the training rows */

#define TELLING 16.0   /* a chi-square that chance does not give */
#define TAIL_STEPS 8.0 /* of the mean step in a tail's logarithms; chance gives e^-8 */

enum { END = 32, TAIL = 16, FEWEST_CELLS = 10, RARE = 50, FEWEST_LEVELS = 5, MOST_CODES = 3 };

typedef struct {
    double value;
    int64_t cells;
} level;

/* The END lowest and END highest distinct values of a column, in order. */
typedef struct {
    level *levels;
    int count;
    int64_t nonzero;
} sketch;

static void add_cells(sketch *s, double value, int64_t cells)
{
    level *levels = s->levels;
    const bool full = s->count == 2 * END;
    if (isnan(value) || (full && value > levels[END - 1].value && value < levels[END].value))
        return;
    int place = 0;
    for (int step = END; step > 0; step /= 2)
        place += place + step <= s->count && levels[place + step - 1].value < value ? step : 0;
    place += place < s->count && levels[place].value < value;
    if (place < s->count && levels[place].value == value) {
        levels[place].cells += cells;
        return;
    }
    /* The new value pushes the innermost of its end out. */
    const int vacant = !full ? s->count++ : place < END ? END - 1 : END;
    if (place <= vacant)
        memmove(levels + place + 1, levels + place, (size_t)(vacant - place) * sizeof *levels);
    else
        memmove(levels + vacant, levels + vacant + 1, (size_t)(--place - vacant) * sizeof *levels);
    levels[place] = (level){value, cells};
}

/* What sets cells apart, whatever their number; if they are rare; and if they are a few codes. */
typedef struct {
    double any, rare, recurring, nines;
    int64_t rare_cells;
    bool spares_zero;
} gaps;

/* The levels from ends[0] to ends[1] are tame. */
typedef struct {
    int ends[2];
} body;

static double width_of(const sketch *s, body b)
{
    return s->levels[b.ends[1]].value - s->levels[b.ends[0]].value;
}

static int64_t few_cells(const sketch *s)
{
    return s->nonzero < RARE ? 1 : s->nonzero / RARE;
}

static bool is_nines(double value)
{
    const double digits = round(log10(fabs(value) + 1));
    return digits >= 2 && fabs(value) + 1 == pow(10, digits);
}

/* How far the next cell of a heavy tail, as of incomes or claims, may lie past one side of the
 * body. The tail's weight is Hill's estimate, from the outer quarter of the levels at most. */
static double tail_reach(const sketch *s, body b, int side)
{
    const int step = 2 * side - 1, quarter = (b.ends[1] - b.ends[0] + 1) / 4;
    const level *end = s->levels + b.ends[side], *at = end;
    const double origin = s->levels[b.ends[!side] + step * quarter].value;
    double logs = 0, cells = 0;
    for (int k = 0; k < quarter && cells < TAIL; k++, at -= step) {
        logs += (double)at->cells * log(fabs(at->value - origin));
        cells += (double)at->cells;
    }
    const double weight = quarter ? logs / cells - log(fabs(at->value - origin)) : 0;
    return fabs(end->value - origin) * expm1(TAIL_STEPS * weight);
}

/* Whether the body stops on one side, which is 1 for the upper. */
static bool stops(const sketch *s, body b, int side, gaps least)
{
    const int step = 2 * side - 1, next = b.ends[side] + step;
    int64_t cells = 0, levels = 0;
    for (int k = next; k >= 0 && k < s->count; k += step, levels++) {
        if (least.spares_zero && s->levels[k].value == 0)
            return false;
        cells += s->levels[k].cells;
    }
    if (levels == 0)
        return true;
    const double distance = fabs(s->levels[next].value - s->levels[b.ends[side]].value),
                 gap = distance / width_of(s, b);
    if (gap > least.nines && levels <= MOST_CODES && is_nines(s->levels[next].value))
        return true;
    const bool codes = levels <= MOST_CODES && b.ends[1] - b.ends[0] + 1 >= FEWEST_LEVELS;
    return (gap > least.any || (gap > least.rare && cells <= least.rare_cells) ||
            (gap > least.recurring && codes)) &&
           distance > tail_reach(s, b, side);
}

/* Grows from the narrowest three quarters of the levels, of which there are two at least. */
static body find_body(const sketch *s, gaps least)
{
    const int span = s->count > 2 ? 3 * s->count / 4 - 1 : 1;
    body b = {{0, span}};
    for (int first = 1; first + span < s->count; first++)
        if (width_of(s, (body){{first, first + span}}) < width_of(s, b))
            b = (body){{first, first + span}};
    for (;;)
        if (!stops(s, b, 1, least))
            b.ends[1]++;
        else if (!stops(s, b, 0, least))
            b.ends[0]--;
        else
            return b;
}

/* Halfway across the gaps, but no further out than a gap that sets anything apart. */
static bl_limits limits_of(const sketch *s, body b)
{
    const level *low = s->levels + b.ends[0], *high = s->levels + b.ends[1];
    const double reach =
        fmax(UNSEEN_GAP * width_of(s, b), fmax(tail_reach(s, b, 0), tail_reach(s, b, 1)));
    return (bl_limits){
        fmax(low->value - reach, b.ends[0] > 0 ? low->value / 2 + low[-1].value / 2 : -INFINITY),
        fmin(high->value + reach,
             b.ends[1] + 1 < s->count ? high->value / 2 + high[1].value / 2 : INFINITY)};
}

typedef struct {
    bl_subset rows;
    const bl_dataset *labelled;
    bool marked;
    sketch *sketches;
    double *cells, *by_class; /* room for a column, and for two sums a class */
} survey;

/* Runs the statement for each entry of the rows, as BL_FOR_ENTRIES does. */
#define FOR_CELLS(rows, statement)                     \
    for (int64_t i = 0; i < (rows).count; i++) {       \
        const int64_t row = bl_subset_row(rows, i);    \
        BL_FOR_ENTRIES((rows).source, row, statement); \
    }

static bool make_sketches(bl_pool *scratch, survey *v)
{
    const int64_t features = v->rows.source->features;
    sketch *sketches = v->sketches = BL_NEW(scratch, sketch, features);
    if (!sketches)
        return false;
    FOR_CELLS(v->rows, sketches[j].nonzero += value != 0 && !isnan(value));
    for (sketch *s = sketches; s < sketches + features; s++)
        if (s->nonzero >= FEWEST_CELLS &&
            !(s->levels = BL_NEW(scratch, level, s->nonzero < END ? END : 2 * END)))
            return false;
    FOR_CELLS(v->rows, if (sketches[j].levels) add_cells(&sketches[j], value, 1));
    for (sketch *s = sketches; v->rows.source->offsets && s < sketches + features; s++)
        if (s->levels && s->nonzero < v->rows.count)
            add_cells(s, 0, v->rows.count - s->nonzero);
    return true;
}

static double cell_at(const bl_dataset *data, int64_t row, int64_t feature)
{
    if (!data->offsets)
        return data->values[row * data->features + feature];
    const int64_t *ends = data->offsets + row;
    const int64_t entry = bl_first_at_least(data->indices, ends[0], ends[1], feature);
    return entry < ends[1] && data->indices[entry] == feature ? data->values[entry] : 0;
}

/* The chi-square of a feature's association with the labels, with wild cells at the mean. */
static double association(const survey *v, int64_t feature, bl_limits limits)
{
    const int64_t rows = v->rows.count, classes = v->labelled->classes;
    const double *targets = v->labelled->targets;
    double mean = 0, tame = 0, target_mean = 0, xx = 0, xy = 0, yy = 0, explained = 0;
    for (int64_t i = 0; i < rows; i++) {
        const double value = cell_at(v->rows.source, bl_subset_row(v->rows, i), feature);
        v->cells[i] = bl_is_wild(&limits, value) ? NAN : value;
        mean += isnan(v->cells[i]) ? 0 : (value - mean) / ++tame;
        target_mean += classes ? 0 : targets[i] / (double)rows;
    }
    double *sums = memset(v->by_class, 0, 2 * (size_t)classes * sizeof *sums);
    for (int64_t i = 0; i < rows; i++) {
        const double x = isnan(v->cells[i]) ? 0 : v->cells[i] - mean;
        xx += x * x;
        if (classes) {
            sums[v->labelled->labels[i]] += x;
            sums[classes + v->labelled->labels[i]]++;
        } else {
            xy += x * (targets[i] - target_mean);
            yy += pow(targets[i] - target_mean, 2);
        }
    }
    for (int64_t c = 0; c < classes; c++)
        explained += sums[c] * sums[c] / fmax(sums[classes + c], 1);
    return (double)rows * (classes ? explained : xy * xy / yy) / xx;
}

static bool tells_more(const survey *v, int64_t feature, body a, body b)
{
    const sketch *s = &v->sketches[feature];
    return association(v, feature, limits_of(s, a)) >
           association(v, feature, limits_of(s, b)) + TELLING;
}

/* The cells of a feature that is mostly 0 often differ by far, as counts of a word do. */
static bl_limits feature_limits(const survey *v, int64_t feature)
{
    const sketch *s = &v->sketches[feature];
    if (s->count < 2)
        return BL_NO_LIMITS;
    const bool common = 4 * s->nonzero >= v->rows.count, sparse = v->rows.source->offsets;
    const double gap = common ? FEATURE_GAP : ANY_GAP;
    const gaps least = {ANY_GAP, gap, gap, CODE_GAP, few_cells(s), sparse || !common};
    const body all = {{0, s->count - 1}}, tame = find_body(s, least);
    const int far = s->count - 1 - (tame.ends[1] - tame.ends[0]);
    if (far == 0)
        return common || !sparse ? limits_of(s, all) : BL_NO_LIMITS;
    const bool code = far == 1 && s->levels[tame.ends[0] > 0 ? 0 : s->count - 1].cells > 1;
    if (code && v->marked)
        return limits_of(s, tame);
    /* Several cells that are not so very far are large cases, unless the labels deny it. */
    const body wider = find_body(s, (gaps){ANY_GAP, gap, INFINITY, CODE_GAP,
                                           least.rare_cells > 1 ? 2 : 1, least.spares_zero});
    const body kept = tells_more(v, feature, tame, wider) ? tame : wider;
    return limits_of(s, tells_more(v, feature, all, kept) ? all : kept);
}

static bool find_limits(bl_pool *scratch, survey *v, bl_limits *limits)
{
    const int64_t features = v->rows.source->features;
    int64_t *lacking = BL_NEW(scratch, int64_t, features);
    v->cells = BL_NEW(scratch, double, v->rows.count);
    v->by_class = BL_NEW(scratch, double, 2 * v->labelled->classes);
    if (!lacking || !v->cells || !v->by_class || !make_sketches(scratch, v))
        return false;
    for (int64_t j = 0; j < features; j++)
        limits[j] = feature_limits(v, j);
    FOR_CELLS(v->rows,
              if (value >= limits[j].low && value <= limits[j].high) limits[j].usual += value;
              else lacking[j]++);
    for (int64_t j = 0; j < features; j++)
        limits[j].usual /= fmax((double)(v->rows.count - lacking[j]), 1);
    return true;
}

bl_limits *bl_feature_limits(bl_pool *pool, bl_subset rows, const bl_dataset *labelled, bool marked)
{
    bl_pool scratch = {0};
    bl_limits *limits = BL_NEW(pool, bl_limits, rows.source->features);
    if (limits && !find_limits(&scratch, &(survey){rows, labelled, marked}, limits)) {
        pool->refused_bytes = scratch.refused_bytes;
        limits = NULL;
    }
    bl_pool_clear(&scratch);
    return limits;
}

/* Whether a feature of the i-th row lies far outside its range in the others. */
static bool stands_out(bl_subset rows, int64_t i)
{
    const int64_t own = bl_subset_row(rows, i);
    bool far = false;
    BL_FOR_ENTRIES(rows.source, own, {
        double low = INFINITY;
        double high = -INFINITY;
        for (int64_t other = 0; other < rows.count; other++) {
            const double cell =
                other == i ? NAN : cell_at(rows.source, bl_subset_row(rows, other), j);
            low = fmin(low, cell);
            high = fmax(high, cell);
        }
        far |= high > low && fmax(value - high, low - value) > FEATURE_GAP * (high - low);
    });
    return far;
}

bl_limits bl_target_limits(const double *targets, bl_subset rows, bool costs_row)
{
    sketch s = {(level[2 * END]){{0}}};
    for (int64_t i = 0; i < rows.count; i++) {
        add_cells(&s, targets[i], 1);
        s.nonzero += targets[i] != 0;
    }
    if (s.nonzero < FEWEST_CELLS || s.count <= FEWEST_LEVELS)
        return BL_NO_LIMITS;
    const int64_t rare_cells = costs_row ? 1 : few_cells(&s);
    gaps least = {ANY_TARGET_GAP, TARGET_GAP, INFINITY, FEATURE_GAP, rare_cells, true};
    bl_limits limits = limits_of(&s, find_body(&s, least));
    least.rare_cells = 0;
    const bl_limits wider = limits_of(&s, find_body(&s, least));
    for (int64_t i = 0; costs_row && !rows.source->bytes && i < rows.count; i++)
        if (bl_is_wild(&limits, targets[i]) && !bl_is_wild(&wider, targets[i]) &&
            stands_out(rows, i))
            limits = wider;
    for (int64_t i = 0, tame = 0; i < rows.count; i++)
        limits.usual +=
            bl_is_wild(&limits, targets[i]) ? 0 : (targets[i] - limits.usual) / (double)++tame;
    return limits;
}

int64_t bl_tame(const bl_dataset *data, const bl_limits *limits, double *values)
{
    int64_t wild = 0, next = 0;
    for (int64_t row = 0; row < data->rows; row++)
        BL_FOR_ENTRIES(data, row, {
            wild += bl_is_wild(&limits[j], value);
            if (values)
                values[next++] = bl_is_wild(&limits[j], value) ? limits[j].usual : value;
        });
    return wild;
}
