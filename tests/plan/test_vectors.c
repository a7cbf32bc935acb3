/* The vector kernels against plain loops. Entries are small multiples of 1/16, so that most results
 * are exact in both precisions and in any order. */
#include "math/random.h"
#include "plan/algebra.h"
#include "support/device.h"

#include <math.h>

typedef struct {
    int64_t rows, length;
} shape;

/* Either side of each size at which a back end changes its method. */
static const shape SHAPES[] = {{1, 1},   {1, 15},   {3, 17},   {37, 5},    {300, 3},  {2, 256},
                               {5, 257}, {2, 1025}, {3, 4099}, {2, 16411}, {530, 35}, {17, 70}};

typedef struct {
    bl_vec vec;
    double *values;
} sample;

typedef struct {
    bl_plan *plan;
    bl_pool pool;
    uint64_t draws;
} fixture;

static double *doubles(fixture *f, int64_t count)
{
    double *values = bl_pool_alloc(&f->pool, count, sizeof(double));
    cr_assert_not_null(values);
    return values;
}

static sample draw(fixture *f, int64_t rows, int64_t length)
{
    const sample s = {bl_vector(f->plan, rows, length), doubles(f, rows * length)};
    const bl_stream stream = {f->draws++, BL_PURPOSE('t', 'e', 's', 't')};
    for (int64_t i = 0; i < rows * length; i++)
        s.values[i] = (double)(2 * bl_random_below(stream, 0, (uint64_t)i, 64) - 63) / 16;
    bl_write_vector(f->plan, s.vec, s.values);
    return s;
}

static double at(sample s, int64_t row, int64_t i)
{
    return s.values[row * s.vec.stride + i];
}

static void set(fixture *f, sample s, int64_t row, int64_t i, double value)
{
    s.values[row * s.vec.stride + i] = value;
    bl_write_vector(f->plan, s.vec, s.values);
}

static void expect_close(const double *got, const double *want, shape size, double tolerance)
{
    for (int64_t i = 0; i < size.rows * size.length; i++)
        if (got[i] != want[i] && !(isnan(got[i]) && isnan(want[i])) &&
            !(fabs(got[i] - want[i]) <= tolerance * fabs(got[i])))
            cr_assert_fail("entry %ld of %ld x %ld: got %.17g, want %.17g", i, size.rows,
                           size.length, got[i], want[i]);
}

static void expect_vector(fixture *f, bl_vec vec, const double *want, double tolerance)
{
    double *got = doubles(f, vec.rows * vec.length);
    MUST(bl_read_vector(f->plan, vec, got, &err));
    expect_close(got, want, (shape){vec.rows, vec.length}, tolerance);
}

static void expect_number(fixture *f, bl_num num, const double *want)
{
    double *got = doubles(f, num.rows);
    MUST(bl_read_number(f->plan, num, got, &err));
    expect_close(got, want, (shape){num.rows, 1}, 0);
}

static void for_each_shape(void (*check)(fixture *, int64_t rows, int64_t length))
{
    for (bl_precision precision = BL_SINGLE; precision <= BL_DOUBLE; precision++) {
        fixture f = {test_plan(precision, 2)};
        for (size_t i = 0; i < sizeof SHAPES / sizeof *SHAPES; i++)
            check(&f, SHAPES[i].rows, SHAPES[i].length);
        bl_plan_free(f.plan);
        bl_pool_clear(&f.pool);
    }
}

static bl_num number_of(fixture *f, const double *values, int64_t rows)
{
    const bl_num num = bl_number(f->plan, rows, 0);
    bl_write_number(f->plan, num, values);
    return num;
}

static void check_sums(fixture *f, int64_t rows, int64_t length)
{
    const sample own = draw(f, rows, 1);
    const sample in[] = {draw(f, rows, length), draw(f, 1, length), draw(f, rows, length),
                         draw(f, rows, length)};
    const bl_num times[] = {bl_scaled(-2, number_of(f, own.values, rows)), bl_const(0.5),
                            bl_number(f->plan, 1, 3), bl_const(1)};
    double *want = doubles(f, rows * length);
    bl_sum sum = {0};
    for (int terms = 0; terms <= BL_SUM_TERMS; terms++) {
        const bl_vec out = terms == BL_SUM_TERMS ? in[2].vec : draw(f, rows, length).vec;
        bl_begin(f->plan);
        bl_combine(f->plan, out, sum);
        run_recorded(f->plan);
        expect_vector(f, out, want, 0);
        if (terms == BL_SUM_TERMS)
            break;
        sum.terms[terms] = bl_times(times[terms], in[terms].vec);
        for (int64_t row = 0; row < rows; row++) {
            const double factors[] = {-2 * own.values[row], 0.5, 3, 1};
            for (int64_t i = 0; i < length; i++)
                want[row * length + i] += factors[terms] * at(in[terms], row, i);
        }
    }
}

Test(device_vectors, sums_of_no_to_four_terms_with_shared_rows_and_in_place)
{
    for_each_shape(check_sums);
}

static void check_choice(fixture *f, int64_t rows, int64_t length)
{
    const sample good = draw(f, rows, length), bad = draw(f, rows, length);
    double *takes = doubles(f, rows), *want = doubles(f, rows * length);
    for (int64_t row = 0; row < rows; row++) {
        takes[row] = (double)(row % 2);
        bad.values[row * length] = NAN;
        bad.values[row * length + length - 1] = INFINITY;
        for (int64_t i = 0; i < length; i++)
            want[row * length + i] = at(good, row, i) + (row % 2 ? at(bad, row, i) : 0);
    }
    bl_write_vector(f->plan, bad.vec, bad.values);
    bl_begin(f->plan);
    bl_combine(f->plan, good.vec,
               BL_SUM(bl_times(number_of(f, takes, rows), bad.vec), bl_plus(good.vec)));
    run_recorded(f->plan);
    expect_vector(f, good.vec, want, 0);
}

Test(device_vectors, a_nan_spreads_only_where_its_coefficient_is_not_zero)
{
    for_each_shape(check_choice);
}

static void check_entrywise(fixture *f, int64_t rows, int64_t length)
{
    const sample left = draw(f, rows, length), right = draw(f, 1, length);
    const bl_vec product = draw(f, rows, length).vec;
    bl_begin(f->plan);
    bl_entrywise(f->plan, BL_ENTRY_PRODUCT, product, right.vec, left.vec);
    bl_entrywise(f->plan, BL_ENTRY_QUOTIENT, left.vec, left.vec, right.vec);
    run_recorded(f->plan);
    double *products = doubles(f, rows * length), *quotients = doubles(f, rows * length);
    for (int64_t i = 0; i < rows * length; i++) {
        products[i] = left.values[i] * right.values[i % length];
        quotients[i] = left.values[i] / right.values[i % length];
    }
    expect_vector(f, product, products, 0);
    expect_vector(f, left.vec, quotients, bl_epsilon(f->plan));
}

Test(device_vectors, products_and_quotients)
{
    for_each_shape(check_entrywise);
}

static void expect_reductions(fixture *f, sample left, sample right)
{
    const int64_t rows = left.vec.rows;
    bl_begin(f->plan);
    const bl_num dot = bl_dot(f->plan, right.vec, left.vec);
    const bl_num distance2 = bl_distance2(f->plan, left.vec, right.vec);
    const bl_num largest = bl_largest(f->plan, left.vec);
    run_recorded(f->plan);
    double *dots = doubles(f, rows), *distances = doubles(f, rows), *sizes = doubles(f, rows);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < left.vec.length; i++) {
            const double l = at(left, row, i), r = at(right, row, i);
            dots[row] += l * r;
            distances[row] += (l - r) * (l - r);
            sizes[row] = fmax(sizes[row], isnan(l) ? INFINITY : fabs(l));
        }
    expect_number(f, dot, dots);
    expect_number(f, distance2, distances);
    expect_number(f, largest, sizes);
}

static void check_reductions(fixture *f, int64_t rows, int64_t length)
{
    const sample left = draw(f, rows, length);
    /* Its square leaves a float no bits for the other entries. */
    set(f, left, rows - 1, length - 1, -65536);
    expect_reductions(f, left, draw(f, rows, length));
    set(f, left, rows / 2, length / 2, NAN);
    expect_reductions(f, left, draw(f, 1, length));
}

Test(device_vectors, reductions_sum_in_double_and_keep_a_nan_to_its_row)
{
    for_each_shape(check_reductions);
}

static void check_average(fixture *f, int64_t rows, int64_t length)
{
    const sample in = draw(f, rows, length), shared = draw(f, 1, length);
    const bl_vec mean = draw(f, 1, length).vec, same = draw(f, 1, length).vec;
    bl_begin(f->plan);
    bl_average(f->plan, mean, in.vec);
    bl_average(f->plan, same, bl_repeated(shared.vec, rows));
    run_recorded(f->plan);
    double *want = doubles(f, length);
    for (int64_t i = 0; i < length; i++) {
        for (int64_t row = 0; row < rows; row++)
            want[i] += at(in, row, i);
        want[i] /= (double)rows;
    }
    expect_vector(f, mean, want, bl_epsilon(f->plan));
    expect_vector(f, same, shared.values, 0);
}

Test(device_vectors, averages_over_agents)
{
    for_each_shape(check_average);
}

/* Each step reads what the one before wrote: whole, shifted by an entry, or as a coefficient. */
static double *chained(fixture *f, int64_t rows, int64_t length, const double *start, bool apart)
{
    bl_plan *plan = f->plan;
    const bl_vec a = bl_vector(plan, rows, length), b = bl_vector_like(plan, a);
    const bl_vec head = {a.data, rows, length - 1, a.stride},
                 rest = {b.data, rows, length - 1, b.stride};
    const bl_vec tail = {(char *)a.data + bl_real_size(plan), rows, length - 1, a.stride};
    const bl_num size = bl_number(plan, rows, 0), dot = bl_number(plan, rows, 0);
    bl_write_vector(plan, a, start);
    bl_begin(plan);
    for (int step = 0; step < 7; step++) {
        if (step == 0)
            bl_entrywise(plan, BL_ENTRY_PRODUCT, b, a, a);
        else if (step == 1)
            bl_reduce(plan, BL_REDUCE_LARGEST, size, b, b);
        else if (step == 2)
            bl_reduce(plan, BL_REDUCE_DOT, dot, a, b);
        else if (step == 3)
            bl_combine(plan, a, BL_SUM(bl_times(size, a), bl_times(dot, b)));
        else if (step == 4)
            bl_combine(plan, head, BL_SUM(bl_plus(head), bl_plus(rest)));
        else
            bl_combine(plan, rest, BL_SUM(bl_plus(rest), bl_plus(tail)));
        if (apart)
            bl_add(plan, dot, dot);
    }
    run_recorded(plan);
    double *values = doubles(f, rows * length);
    MUST(bl_read_vector(plan, b, values, &err));
    return values;
}

static void check_passes(fixture *f, int64_t rows, int64_t length)
{
    const double *start = draw(f, rows, length + 1).values;
    const double *joined = chained(f, rows, length + 1, start, false);
    const double *apart = chained(f, rows, length + 1, start, true);
    cr_expect_arr_eq(joined, apart, (size_t)(rows * (length + 1)) * sizeof(double));
}

Test(device_vectors, steps_that_share_a_pass_give_what_they_would_apart)
{
    for_each_shape(check_passes);
}

enum { LONG_ROWS = 300, LONG_LENGTH = 700 };

/* Quotients round, so that these results depend on the order of the sums. */
static void rounded_results(bl_precision precision, int threads, double results[2])
{
    fixture f = {test_plan(precision, threads)};
    const bl_vec rows = draw(&f, LONG_ROWS, LONG_LENGTH).vec, mean = draw(&f, 1, LONG_LENGTH).vec;
    const bl_vec all = {rows.data, 1, rows.rows * rows.length, 0};
    bl_begin(f.plan);
    bl_entrywise(f.plan, BL_ENTRY_QUOTIENT, rows, rows, mean);
    bl_average(f.plan, mean, rows);
    bl_combine(f.plan, rows, BL_SUM(bl_times(bl_const(0.3), rows), bl_less(bl_const(0.7), mean)));
    const bl_num whole = bl_dot(f.plan, all, all);
    const bl_num by_rows = bl_total(f.plan, BL_TOTAL_SUM, bl_dot(f.plan, rows, rows));
    run_recorded(f.plan);
    results[0] = number_value(f.plan, whole);
    results[1] = number_value(f.plan, by_rows);
    bl_plan_free(f.plan);
    bl_pool_clear(&f.pool);
}

Test(device_vectors, one_and_two_threads_give_the_same_bits)
{
    for (bl_precision precision = BL_SINGLE; precision <= BL_DOUBLE; precision++) {
        double one[2], two[2];
        rounded_results(precision, 1, one);
        rounded_results(precision, 2, two);
        for (int i = 0; i < 2; i++)
            cr_expect_eq(one[i], two[i], "%a and %a", one[i], two[i]);
        cr_expect_float_eq(one[0], one[1], 1e-12 * one[0]);
    }
}
