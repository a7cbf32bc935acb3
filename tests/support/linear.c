#include "support/linear.h"

#include "math/random.h"

static const double ridge = 0.3;

static double uniform(uint64_t draw, int64_t index)
{
    return bl_random_uniform((bl_stream){7, 0}, draw, (uint64_t)index);
}

/* Early features are common and late ones rare; each fifth one repeats its neighbour. */
static double entry(int64_t row, int64_t j)
{
    j -= j % 5 == 4;
    const bool present = uniform((uint64_t)j + 100, row) < 3 / (2.0 + (double)j);
    return present ? floor(1 + 254 * uniform((uint64_t)j + 100, row + 100000)) / 255 : 0;
}

static void make_data(fixture *f)
{
    const int64_t rows = f->is.rows, p = f->p;
    int64_t *offsets = BL_NEW(&f->pool, int64_t, rows + 1);
    int32_t *indices = BL_NEW(&f->pool, int32_t, rows * p),
            *labels = BL_NEW(&f->pool, int32_t, rows);
    double *values = BL_NEW(&f->pool, double, rows *p);
    uint8_t *bytes = BL_NEW(&f->pool, uint8_t, rows * p);
    f->a = BL_NEW(&f->pool, double, rows *p);
    f->target = BL_NEW(&f->pool, double, rows);
    for (int64_t i = 0, count = 0; i < rows; offsets[++i] = count) {
        labels[i] = (int32_t)(uniform(1, i) * (double)f->is.classes);
        f->target[i] = f->is.loss == BL_LOSS_SQUARED ? uniform(1, i) : labels[i];
        for (int64_t j = 0; j < p; j++) {
            f->a[i * p + j] = values[count] = entry(i, j);
            bytes[i * p + j] = (uint8_t)lround(255 * values[count]);
            indices[count] = (int32_t)j;
            count += values[count] != 0;
        }
    }
    f->data = (bl_dataset){.rows = rows,
                           .features = p,
                           .storage = f->is.storage,
                           .offsets = offsets,
                           .indices = indices,
                           .values = f->is.storage == BL_SPARSE_ROWS ? values : f->a,
                           .bytes = bytes,
                           .classes = f->is.classes,
                           .labels = labels,
                           .targets = f->target};
}

/* Shards are unequal: agent 0 has every row that no other is dealt. */
static int64_t owner(const fixture *f, int64_t place)
{
    const int64_t turn = place % (f->is.agents + 2);
    return turn < f->is.agents ? turn : 0;
}

static bl_status load(bl_problem *problem, const void *spec, bl_error *err)
{
    return bl_linear_load(problem, spec, err);
}

void open_fixture(fixture *f, shape is, bl_precision precision, int threads)
{
    static const bl_problem_type type = {.name = "linear", .load = load, .open = bl_linear_open};
    const int64_t half = is.rows / 2;
    *f = (fixture){.is = is,
                   .p = is.features,
                   .q = is.loss == BL_LOSS_SOFTMAX ? is.classes : 1,
                   .tolerance = precision == BL_DOUBLE ? 1e-12 : 2e-5};
    f->nx = is.control == BL_CONTROL_PENALTIES ? f->p : half;
    f->ny = f->p * f->q;
    make_data(f);
    int64_t *later = BL_NEW(&f->pool, int64_t, half), *owners = BL_NEW(&f->pool, int64_t, half);
    for (int64_t i = 0; i < half; i++) {
        later[i] = half + i;
        owners[i] = owner(f, i);
    }
    f->spec =
        (bl_linear_spec){.sets = {{&f->data, half}, {&f->data, half, later}, {&f->data, half - 1}},
                         .owners = {owners, owners},
                         .loss = is.loss,
                         .control = is.control,
                         .ridge = ridge};
    const bl_problem_context context = {.agents = {is.agents, 0, is.agents}, .entrywise = is.apart};
    f->plan = test_plan(precision, threads);
    MUST(bl_problem_load(&type, &f->spec, &context, &f->problem, &err));
    MUST(bl_problem_open(f->problem, f->plan, &err));
}

void close_fixture(fixture *f)
{
    bl_problem_free(f->problem);
    bl_plan_free(f->plan);
    bl_pool_clear(&f->pool);
}

bl_vec random_vector(fixture *f, bl_space space, int64_t rows, uint64_t draw, double **values)
{
    const int64_t count = rows * bl_user_length(f->problem, space);
    const bl_vec vec = bl_problem_vector(f->problem, space, rows);
    *values = BL_NEW(&f->pool, double, count);
    for (int64_t i = 0; i < count; i++)
        (*values)[i] = 2 * uniform(draw, i) - 1;
    bl_problem_write(f->problem, space, vec, *values);
    MUST(bl_problem_read(f->problem, space, vec, *values, &err));
    return vec;
}

naive_row score_row(const fixture *f, int64_t row, const double *y, const double *v)
{
    double z[MOST_CLASSES] = {0}, u[MOST_CLASSES] = {0}, sum = 0, mean = 0;
    const double target = f->target[row];
    int64_t best = 0;
    for (int64_t c = 0; c < f->q; c++) {
        for (int64_t j = 0; j < f->p; j++) {
            z[c] += f->a[row * f->p + j] * y[j * f->q + c];
            u[c] += f->a[row * f->p + j] * v[j * f->q + c];
        }
        sum += exp(z[c]);
        mean += exp(z[c]) * u[c];
        best = z[c] > z[best] ? c : best;
    }
    naive_row out = {
        .p = {z[0]}, .miss = {z[0] - target}, .curve = {u[0]}, .loss = pow(z[0] - target, 2) / 2};
    if (f->is.loss == BL_LOSS_LOGISTIC) {
        const double p = 1 / (1 + exp(-z[0]));
        out = (naive_row){{p},
                          {p - target},
                          {p * (1 - p) * u[0]},
                          -log(target > 0 ? p : 1 - p),
                          .hit = (z[0] > 0) == (target > 0)};
    }
    for (int64_t c = 0; f->is.loss == BL_LOSS_SOFTMAX && c < f->q; c++) {
        out.p[c] = exp(z[c]) / sum;
        out.miss[c] = out.p[c] - ((double)c == target);
        out.curve[c] = out.p[c] * (u[c] - mean / sum);
        out.loss = log(sum) - z[(int)target];
        out.hit = (double)best == target;
    }
    for (int64_t c = 0; c < f->q; c++) {
        out.slope += out.miss[c] * u[c];
        out.variance +=
            (f->is.loss == BL_LOSS_SQUARED ? 1 : out.p[c] * (1 - out.p[c])) / (double)f->q;
    }
    return out;
}

/* Adds `share` of one agent's oracles to `sum`. */
static void add_agent(const fixture *f, int64_t agent, const double *x, const double *y,
                      const double *v, double share, answers *sum)
{
    const bool by_rows = f->is.control == BL_CONTROL_ROW_WEIGHTS;
    const int64_t half = f->is.rows / 2;
    double held = 0;
    for (int64_t i = 0; i < half; i++)
        held += owner(f, i) == agent;
    for (int64_t i = 0; i < half; i++) {
        if (owner(f, i) != agent)
            continue;
        const naive_row train = score_row(f, i, y, v), val = score_row(f, half + i, y, v);
        const double each = share / held, w = by_rows ? 1 / (1 + exp(-x[i])) : 1;
        sum->g += each * w * train.loss;
        sum->f += each * val.loss;
        if (by_rows) {
            sum->gx[i] += each * w * (1 - w) * train.loss;
            sum->cross[i] += each * w * (1 - w) * train.slope;
        }
        for (int64_t k = 0; k < f->ny; k++) {
            const double a = f->a[i * f->p + k / f->q];
            sum->gy[k] += each * w * a * train.miss[k % f->q];
            sum->hvp[k] += each * w * a * train.curve[k % f->q];
            sum->diagonal[k] += each * w * a * a * train.variance;
            sum->fy[k] += each * f->a[(half + i) * f->p + k / f->q] * val.miss[k % f->q];
        }
    }
    for (int64_t k = 0; k < f->ny; k++) {
        const double r = share * ridge * (by_rows ? 1 : exp(x[k / f->q]));
        sum->g += r * y[k] * y[k] / 2;
        sum->gy[k] += r * y[k];
        sum->hvp[k] += r * v[k];
        sum->diagonal[k] += r;
        if (!by_rows) {
            sum->gx[k / f->q] += r * y[k] * y[k] / 2;
            sum->cross[k / f->q] += r * y[k] * v[k];
        }
    }
}

answers naive(fixture *f, int64_t rows, int64_t row, const double *x, const double *y,
              const double *v)
{
    double *all = BL_NEW(&f->pool, double, 2 * f->nx + 4 * f->ny), *ys = all + 2 * f->nx;
    answers sum = {0, 0, all, all + f->nx, ys, ys + f->ny, ys + 2 * f->ny, ys + 3 * f->ny};
    for (int64_t agent = 0; agent < f->is.agents; agent++)
        if (rows == 1 || agent == row)
            add_agent(f, agent, x + row * f->nx, y + row * f->ny, v + row * f->ny,
                      (double)rows / (double)f->is.agents, &sum);
    return sum;
}
