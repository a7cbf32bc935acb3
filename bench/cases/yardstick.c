/* Products with stored CSR matrices, which the fused kernels must beat: cuSPARSE on a GPU, and a
 * plain loop on the CPU. */
#include "harness/files.h"
#include "harness/problem.h"

typedef struct {
    int64_t rows, columns;
    int32_t *offsets, *index;
    double *values;
} csr;

static bl_status new_csr(bl_pool *pool, int64_t rows, int64_t columns, int64_t entries, csr *out,
                         bl_error *err)
{
    *out = (csr){rows, columns, BL_NEW(pool, int32_t, rows + 2), BL_NEW(pool, int32_t, entries),
                 BL_NEW(pool, double, entries)};
    return out->offsets && out->index && out->values ? BL_OK : bl_pool_fail(pool, "a matrix", err);
}

static bl_vec record_product(bl_plan *plan, csr matrix, bl_vec in)
{
    const int64_t entries = matrix.offsets[matrix.rows], width = in.length / matrix.columns;
    const bl_vec out = bl_vector(plan, 1, matrix.rows * width);
    BL_RECORD(plan, csr_product, matrix.rows, matrix.columns, entries, width,
              bl_device_copy(plan, matrix.offsets, matrix.rows + 1, sizeof(int32_t)),
              bl_device_copy(plan, matrix.index, entries, sizeof(int32_t)),
              bl_device_reals(plan, matrix.values, entries), in.data, out.data);
    return out;
}

/* Pages that were never written are all one page, and would be read from cache. */
static bl_vec written_vector(bl_plan *plan, int64_t length)
{
    const bl_vec vec = bl_vector(plan, 1, length);
    bl_begin(plan);
    bl_clear(plan, vec);
    bl_replay(plan, bl_end(plan), 1, NULL);
    return vec;
}

/* The pattern of the Hessian of chain/hvp/K=10/1e7: each z alone, and each path tridiagonal. */
BENCH_CASE(stored_chain, "yardstick/chain")
{
    const int32_t path = 10, rows = 909091 * (path + 1) + 1;
    csr hessian;
    BL_TRY(new_csr(&bench->pool, rows, rows, 3 * (int64_t)rows, &hessian, err));
    for (int32_t row = 0, entry = 0; row < rows; hessian.offsets[++row] = entry) {
        const int32_t place = row % (path + 1);
        for (int32_t at = row - (place > 1); at <= row + (place > 0 && place < path); at++) {
            hessian.index[entry] = at;
            hessian.values[entry++] = at == row ? 2 : -1;
        }
    }
    const bl_vec in = written_vector(bench->plan, rows);
    bl_begin(bench->plan);
    record_product(bench->plan, hessian, in);
    return bench_program(bench, "K=10/1e7/csr", bl_end(bench->plan), (bench_work){0}, err);
}

static bl_status store_both_ways(bl_pool *pool, const bl_dataset *data, csr *rows, csr *columns,
                                 bl_error *err)
{
    const int64_t entries = data->offsets[data->rows];
    BL_TRY(new_csr(pool, data->rows, data->features, entries, rows, err));
    BL_TRY(new_csr(pool, data->features, data->rows, entries, columns, err));
    for (int64_t entry = 0; entry < entries; entry++)
        columns->offsets[data->indices[entry] + 2]++;
    for (int64_t j = 0; j < data->features; j++)
        columns->offsets[j + 2] += columns->offsets[j + 1];
    for (int32_t row = 0, entry = 0; row < data->rows; rows->offsets[++row] = entry)
        for (; entry < data->offsets[row + 1]; entry++) {
            const int32_t turned = columns->offsets[data->indices[entry] + 1]++;
            rows->index[entry] = data->indices[entry];
            columns->index[turned] = row;
            rows->values[entry] = columns->values[turned] = data->values[entry];
        }
    return BL_OK;
}

/* A whole gradient over all rows, against its two products alone. */
static bl_status time_gradient(bench_context *bench, bl_problem *problem, const void *path,
                               bl_error *err)
{
    bl_plan *plan = bench->plan;
    const bl_vec y = written_vector(plan, problem->y_length);
    bl_begin(plan);
    bl_gradient(problem, (bl_gradient_call){bl_const(1), bl_const(1),
                                            bl_problem_vector(problem, BL_SPACE_X, 1), y,
                                            .out_y = bl_vector_like(plan, y)});
    BL_TRY(bench_program(bench, "20-classes/fused", bl_end(plan), (bench_work){0}, err));

    bl_corpus corpus;
    csr rows, columns;
    BL_TRY(bl_corpus_load(bench->data, &(bl_corpus_request){.data = path}, &corpus, err));
    BL_TRY(store_both_ways(&bench->pool, corpus.data, &rows, &columns, err));
    const bl_vec weights = written_vector(plan, rows.columns * corpus.data->classes);
    bl_begin(plan);
    record_product(plan, columns, record_product(plan, rows, weights));
    return bench_program(bench, "20-classes/csr", bl_end(plan), (bench_work){0}, err);
}

/* About the size of 20 Newsgroups. */
BENCH_CASE(stored_rows, "yardstick/sparse")
{
    const char *path;
    BL_TRY(bench_write_rows(bench, (bench_rows){11314, 60000, 150, 20}, &path, err));
    return bench_problem(bench,
                         bl_pool_printf(&bench->pool, "{name: regularize, data: '%s'}", path), 1,
                         time_gradient, path, err);
}
