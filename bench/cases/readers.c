/* The readers: `parse` is a file read as it was written, and `load` adds fitting and encoding. */
#include "harness/files.h"
#include "math/random.h"

typedef struct {
    const char *label;
    bench_line *write_row;
    int64_t rows;
} text_job;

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

static bl_status time_text(bench_context *bench, const text_job *job, bl_error *err)
{
    const char *parsing = bl_pool_printf(&bench->pool, "%s/parse", job->label);
    const char *loading = bl_pool_printf(&bench->pool, "%s/load", job->label);
    if (!parsing || !loading)
        return bl_pool_fail(&bench->pool, "a label", err);
    if (!bench_wants(bench, parsing) && !bench_wants(bench, loading))
        return BL_OK;
    const char *path;
    BL_TRY(bench_write(bench, job->label, job->write_row, NULL, job->rows, &path, err));
    bl_corpus_request request = {path, .task = BL_TASK_GUESS};
    BL_TRY(bench_call(bench, parsing, parse, (void *)path, (bench_work){0}, err));
    return bench_call(bench, loading, load, &request, (bench_work){0}, err);
}

BENCH_CASE(text, "read/text")
{
    static const text_job jobs[] = {{"decimals-1e5-rows-10MB", write_decimals, 100000},
                                    {"decimals-1e6-rows-98MB", write_decimals, 1000000},
                                    {"pixels-3e4-rows-55MB", write_pixels, 30000},
                                    {"records-1e6-rows-43MB", write_records, 1000000},
                                    {"libsvm-1e6-rows-104MB", write_libsvm, 1000000}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        BL_TRY(time_text(bench, &jobs[i], err));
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
