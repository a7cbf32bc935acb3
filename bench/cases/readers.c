/* The readers: `parse` is a file read as it was written, and `load` adds fitting and encoding. */
#include "harness/files.h"
#include "math/random.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    const char *label;
    bench_line *write_row;
    int64_t rows;
} made_file;

static const bl_stream stream = {1, BL_PURPOSE('r', 'e', 'a', 'd')};

static void write_decimals(FILE *file, uint64_t row, const void *context)
{
    (void)context;
    for (uint64_t j = 0; j < 10; j++)
        fprintf(file, "%.6f,", bl_random_normal(stream, row, j));
    fputs(row % 2 ? "yes\n" : "no\n", file);
}

/* Four pixels in five are 0, as in MNIST. */
static void write_pixels(FILE *file, uint64_t row, const void *context)
{
    (void)context;
    for (uint64_t j = 0; j < 784; j++)
        fprintf(file, "%d,", (int)fmax(0, (double)bl_random_below(stream, row, j, 1280) - 1024));
    fprintf(file, "%d\n", (int)(row % 10));
}

/* A unique name, one of 5,000 quoted towns, two numbers and a target. */
static void write_records(FILE *file, uint64_t row, const void *context)
{
    (void)context;
    if (row == 0)
        fputs("name,town,size,age,price\n", file);
    fprintf(file, "user%d,\"town %d\",%.4f,%d,%.6f\n", (int)row,
            (int)bl_random_below(stream, row, 0, 5000), bl_random_normal(stream, row, 1),
            (int)bl_random_below(stream, row, 2, 100), bl_random_normal(stream, row, 3));
}

static void write_libsvm(FILE *file, uint64_t row, const void *context)
{
    (void)context;
    fprintf(file, "%d", (int)(row % 3));
    for (uint64_t j = 0; j < 8; j++)
        fprintf(file, " %d:%.4f",
                (int)(6000 * j + 1 + (uint64_t)bl_random_below(stream, row, j, 6000)),
                bl_random_uniform(stream, row, 8 + j));
    fputc('\n', file);
}

/* Eight entries a row, the last of them its label. */
static void write_market(FILE *file, uint64_t row, const void *context)
{
    const int rows = (int)((const made_file *)context)->rows;
    if (row == 0)
        fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%d 42001 %d\n", rows,
                8 * rows);
    for (uint64_t j = 0; j < 7; j++)
        fprintf(file, "%d %d %.4f\n", (int)row + 1,
                (int)(6000 * j + 1 + (uint64_t)bl_random_below(stream, row, j, 6000)),
                bl_random_uniform(stream, row, 8 + j));
    fprintf(file, "%d 42001 %d\n", (int)row + 1, (int)(row % 3));
}

/* Twenty floats and a label. */
static void write_npy(FILE *file, uint64_t row, const void *context)
{
    if (row == 0)
        fprintf(file,
                "\x93NUMPY%c%c%c%c{'descr': '<f4', 'fortran_order': False, 'shape': (%9d, 21)}  \n",
                1, 0, 69, 0, (int)((const made_file *)context)->rows);
    for (uint64_t j = 0; j <= 20; j++)
        fwrite(&(float){j < 20 ? (float)bl_random_uniform(stream, row, j) : (float)(row % 3)},
               sizeof(float), 1, file);
}

static bl_status parse(void *path, int64_t times, bl_error *err)
{
    for (int64_t i = 0; i < times; i++) {
        bl_pool pool = {0};
        const bl_status status = bl_raw_read(&pool, path, &(bl_read_options){0}, &(bl_raw){0}, err);
        bl_pool_clear(&pool);
        BL_TRY(status);
    }
    return BL_OK;
}

static bl_status load(void *request, int64_t times, bl_error *err)
{
    for (int64_t i = 0; i < times; i++) {
        bl_data_cache *cache = bl_data_cache_new(NULL);
        if (!cache)
            return bl_fail(err, BL_ERR_MEMORY, "no memory for a data cache");
        const bl_status status = bl_corpus_load(cache, request, &(bl_corpus){0}, err);
        bl_data_cache_free(cache);
        BL_TRY(status);
    }
    return BL_OK;
}

/* The floor reads the file and writes as much, which no parser of text comes near. */
static bl_status time_file(bench_context *bench, const made_file *job, bl_error *err)
{
    const char *name = bl_pool_printf(&bench->pool, "%s-%d-rows", job->label, (int)job->rows);
    const char *parsing = bl_pool_printf(&bench->pool, "%s/parse", name);
    const char *loading = bl_pool_printf(&bench->pool, "%s/load", name);
    if (!parsing || !loading)
        return bl_pool_fail(&bench->pool, "a label", err);
    if (!bench_wants(bench, parsing) && !bench_wants(bench, loading))
        return BL_OK;
    const char *path;
    struct stat facts = {0};
    BL_TRY(bench_write(bench, name, job->write_row, job, job->rows, &path, err));
    stat(path, &facts);
    const bench_work work = {.read = (double)facts.st_size, .written = (double)facts.st_size};
    bl_corpus_request request = {path, .task = BL_TASK_GUESS};
    BL_TRY(bench_call(bench, parsing, parse, (void *)path, work, err));
    return bench_call(bench, loading, load, &request, work, err);
}

BENCH_CASE(made, "read/made")
{
    static const made_file jobs[] = {
        {"decimals", write_decimals, 1000000}, {"pixels", write_pixels, 30000},
        {"records", write_records, 1000000},   {"libsvm", write_libsvm, 1000000},
        {"market", write_market, 1000000},     {"npy", write_npy, 1000000}};
    for (const made_file *job = jobs; job < jobs + sizeof jobs / sizeof *jobs; job++) {
        BL_TRY(time_file(bench, &(made_file){job->label, job->write_row, job->rows / 1000}, err));
        BL_TRY(time_file(bench, job, err));
    }
    return BL_OK;
}

/* Only the sets that are at hand, so that a benchmark never downloads. */
BENCH_CASE(named, "read/named")
{
    int64_t count;
    const bl_named_set *sets = bl_named_sets(&count);
    for (const bl_named_set *set = sets; set < sets + count; set++)
        if (bl_named_locate(&bench->pool, set))
            BL_TRY(bench_call(bench, set->name, load, &(bl_corpus_request){set->name},
                              (bench_work){0}, err));
    return BL_OK;
}

/* For bench/compare, whose peers read the same file. */
BENCH_CASE(given, "read/file")
{
    const char *path = getenv("BILEVEL_BENCH_FILE");
    return path ? bench_call(bench, "parse", parse, (void *)path, (bench_work){0}, err) : BL_OK;
}
