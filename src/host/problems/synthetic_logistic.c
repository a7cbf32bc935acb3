/* A penalty per feature for logistic regression on Gaussian rows, whose scale grows from agent to
 * agent. */
#include "math/random.h"
#include "problems/linear/given.h"

enum { SPREAD_BOUNDED, SPREAD_PAPER };

typedef struct {
    int64_t p, rows;
    double r, noise;
    int spread, partition;
    double alpha;
    const bl_node *given;
} synthetic_options;

static const bl_option synthetic_table[] = {
    {BL_OPTION(synthetic_options, p, INT, "50", "features"), .range = BL_FROM_TO(1, 1e7)},
    {BL_OPTION(synthetic_options, rows, INT, "20000",
               "rows in each of the training, validation and test sets"),
     .range = BL_FROM_TO(1, 1e8)},
    {BL_OPTION(synthetic_options, r, REAL, "1", "the scale of the first agent's rows"),
     .range = BL_ABOVE(0)},
    {BL_OPTION(synthetic_options, noise, REAL, "0.1", "the deviation of the noise on each margin"),
     .range = BL_AT_LEAST(0)},
    {BL_OPTION(synthetic_options, spread, CHOICE, "bounded",
               "agent i's scale is r (i + 1) under paper; bounded stops at 8 r"),
     .choices = "bounded|paper"},
    {BL_OPTION(synthetic_options, partition, CHOICE, "iid",
               "how the rows are shared among the agents"),
     .choices = BL_PARTITION_NAMES},
    {BL_OPTION(synthetic_options, alpha, REAL, "0.5",
               "the concentration of the dirichlet partition"),
     .range = BL_ABOVE(0)},
    {BL_OPTION(synthetic_options, given, NODE, NULL, BL_GIVEN_ROWS_HELP)},
    {0},
};

/* A row's component along the true weights is drawn apart from the rest. Its label needs nothing
 * else, so rows are made only when they are stored, and only those that this process holds. */
typedef struct {
    bl_dataset data;
    const synthetic_options *options;
    const double *direction; /* of the true weights */
    int64_t agents, first;   /* `first` numbers its rows after those of the earlier sets */
    uint64_t seed;
} synthetic_set;

#define WEIGHTS BL_PURPOSE('l', 'o', 'g', 'w')
#define ROWS BL_PURPOSE('l', 'o', 'g', 'a')
#define MARGINS BL_PURPOSE('l', 'o', 'g', 'm')

/* Standard normals, four from each block of random bits. */
static void draw_normals(bl_stream stream, int64_t draw, int64_t count, double *out)
{
    for (int64_t first = 0; first < count; first += 4) {
        const philox4x32_ctr_t bits = bl_random_bits(stream, draw, first / 4);
        double normals[4];
        for (int k = 0; k < 4; k += 2) {
            const double radius = sqrt(-2 * log((bits.v[k] + 0.5) * 0x1p-32));
            const float angle = (float)(2 * M_PI * 0x1p-32 * bits.v[k + 1]);
            normals[k] = radius * cosf(angle);
            normals[k + 1] = radius * sinf(angle);
        }
        for (int64_t k = 0; k < 4 && first + k < count; k++)
            out[first + k] = normals[k];
    }
}

static double row_scale(const synthetic_set *set, int64_t row)
{
    const int64_t agents = set->agents;
    const int64_t widest = set->options->spread == SPREAD_PAPER ? agents : bl_min_int(agents, 8);
    return set->options->r *
           (1 + (double)(widest - 1) * (double)(row % agents) / (double)bl_max_int(agents - 1, 1));
}

static void make_row(const bl_dataset *data, int64_t row, double *values)
{
    const synthetic_set *set = (const synthetic_set *)data;
    double along;
    draw_normals((bl_stream){set->seed, MARGINS}, set->first + row, 1, &along);
    draw_normals((bl_stream){set->seed, ROWS}, set->first + row, data->features, values);
    for (int64_t j = 0; j < data->features; j++)
        along -= values[j] * set->direction[j];
    const double scale = row_scale(set, row);
    for (int64_t j = 0; j < data->features; j++)
        values[j] = scale * (values[j] + along * set->direction[j]);
}

static int32_t draw_label(const synthetic_set *set, int64_t row, double weight_norm)
{
    double normals[2];
    draw_normals((bl_stream){set->seed, MARGINS}, set->first + row, 2, normals);
    return row_scale(set, row) * weight_norm * normals[0] + set->options->noise * normals[1] > 0;
}

static bl_status draw_sets(bl_problem *problem, const synthetic_options *options,
                           bl_linear_spec *spec, bl_error *err)
{
    const bl_problem_context *context = &problem->context;
    synthetic_set *sets = BL_NEW(&problem->pool, synthetic_set, BL_SETS);
    double *direction = BL_NEW(&problem->pool, double, options->p);
    int32_t *labels = BL_NEW(&problem->pool, int32_t, BL_SETS * options->rows);
    if (!sets || !direction || !labels)
        return bl_pool_fail(&problem->pool, "the labels", err);

    double norm = 0;
    draw_normals((bl_stream){context->seed, WEIGHTS}, 0, options->p, direction);
    for (int64_t j = 0; j < options->p; j++)
        norm = hypot(norm, direction[j]);
    for (int64_t j = 0; j < options->p; j++)
        direction[j] /= norm;

    for (int s = 0; s < BL_SETS; s++) {
        const int64_t first = s * options->rows;
        const bl_dataset data = {.rows = options->rows,
                                 .features = options->p,
                                 .storage = BL_DENSE_ROWS,
                                 .make_row = make_row,
                                 .classes = 2,
                                 .labels = labels + first};
        sets[s] =
            (synthetic_set){data, options, direction, context->agents.total, first, context->seed};
        for (int64_t row = 0; row < options->rows; row++)
            labels[first + row] = draw_label(&sets[s], row, norm);
        spec->sets[s] = (bl_subset){&sets[s].data, options->rows};
    }
    return BL_OK;
}

static bl_status load(bl_problem *problem, const void *own_options, bl_error *err)
{
    const synthetic_options *options = own_options;
    bl_linear_spec spec = {.partition = {.kind = options->partition, .alpha = options->alpha},
                           .loss = BL_LOSS_LOGISTIC,
                           .control = BL_CONTROL_PENALTIES,
                           .ridge = 1};
    BL_TRY(options->given ? bl_given_rows(problem, options->given, 2, &spec, err)
                          : draw_sets(problem, options, &spec, err));
    return bl_linear_load(problem, &spec, err);
}

static const bl_problem_type synthetic_logistic = {
    .name = "synthetic-logistic",
    .help = "learn a penalty per feature for logistic regression on Gaussian rows",
    .options = {sizeof(synthetic_options), {synthetic_table}},
    .precision = BL_SINGLE,
    .load = load,
    .open = bl_linear_open,
};
BL_REGISTER_PROBLEM(synthetic_logistic);
