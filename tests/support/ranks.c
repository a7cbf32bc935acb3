#include "support/ranks.h"

#include "experiment/experiment.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_RANKS = 8, MOST_TRANSFERS = 4 * MOST_RANKS };

typedef struct {
    int peer;
    char *to; /* NULL for a send */
    const char *from;
    size_t size;
    bool done;
} transfer;

/* Bytes move as late as they may, when both ends have come to `finish`. */
typedef struct thread_rank {
    bl_ranks ranks;
    struct team *team;
    transfer transfers[MOST_TRANSFERS];
    int started;
    bool finishing;
    bl_error err;
} thread_rank;

typedef struct team {
    thread_rank members[MOST_RANKS];
    pthread_mutex_t mutex;
    pthread_cond_t moved;
    bl_experiment experiment;
} team;

static void start(bl_ranks *ranks, transfer wanted)
{
    thread_rank *self = (thread_rank *)ranks;
    if (wanted.size > 0)
        self->transfers[self->started++] = wanted;
}

static void start_sending(bl_ranks *ranks, int to, const void *bytes, size_t size)
{
    start(ranks, (transfer){to, NULL, bytes, size});
}

static void start_receiving(bl_ranks *ranks, int from, void *bytes, size_t size)
{
    start(ranks, (transfer){from, bytes, NULL, size});
}

static void try_to_move(const thread_rank *self, transfer *own)
{
    thread_rank *peer = &self->team->members[own->peer];
    for (int t = 0; peer->finishing && t < peer->started && !own->done; t++) {
        transfer *theirs = &peer->transfers[t];
        if (theirs->done || theirs->peer != self->ranks.rank || !theirs->to == !own->to)
            continue;
        const transfer *taker = own->to ? own : theirs, *giver = own->to ? theirs : own;
        if (!taker->to || theirs->size != own->size)
            abort(); /* the ranks are out of step */
        memcpy(taker->to, giver->from, own->size);
        own->done = theirs->done = true;
    }
}

static void finish(bl_ranks *ranks)
{
    thread_rank *self = (thread_rank *)ranks;
    pthread_mutex_lock(&self->team->mutex);
    self->finishing = true;
    for (int t = 0; t < self->started; t++)
        try_to_move(self, &self->transfers[t]);
    pthread_cond_broadcast(&self->team->moved);
    for (int t = 0; t < self->started; t++)
        while (!self->transfers[t].done)
            pthread_cond_wait(&self->team->moved, &self->team->mutex);
    self->finishing = false;
    self->started = 0;
    pthread_mutex_unlock(&self->team->mutex);
}

static void broadcast(bl_ranks *ranks, int from, void *bytes, size_t size)
{
    if (ranks->rank != from)
        start_receiving(ranks, from, bytes, size);
    for (int to = 0; to < ranks->count && ranks->rank == from; to++)
        if (to != from)
            start_sending(ranks, to, bytes, size);
    finish(ranks);
}

static void total(bl_ranks *ranks, bl_total_op op, double *values, int64_t count)
{
    double parts[ranks->count][count];
    memcpy(parts[ranks->rank], values, sizeof *parts);
    for (int peer = 0; peer < ranks->count; peer++)
        if (peer != ranks->rank) {
            start_sending(ranks, peer, values, sizeof *parts);
            start_receiving(ranks, peer, parts[peer], sizeof *parts);
        }
    finish(ranks);
    for (int64_t i = 0; i < count; i++) {
        values[i] = parts[0][i];
        for (int rank = 1; rank < ranks->count; rank++)
            values[i] =
                op == BL_TOTAL_SUM ? values[i] + parts[rank][i] : fmax(values[i], parts[rank][i]);
    }
}

static void ignore_progress(void *context, const bl_course *course)
{
    (void)context, (void)course;
}

static void ignore_ending(void *context, const json_t *result, bool earlier)
{
    (void)context, (void)result, (void)earlier;
}

static bool never(void *context)
{
    (void)context;
    return false;
}

static void *run_rank(void *context)
{
    thread_rank *self = context;
    bl_experiment experiment = self->team->experiment;
    experiment.ranks = self->ranks.count > 1 ? &self->ranks : NULL;
    bl_tally tally;
    self->err.status = bl_experiment_run(&experiment, &tally, &self->err);
    return NULL;
}

bl_error run_on_threads_with(const bl_plugin *plugin, int count, const char *config_file,
                             const char *out)
{
    bl_pool *pool = test_pool();
    bl_node *root;
    bl_config config;
    bl_folder folder;
    MUST(bl_node_load(pool, bl_path_in(test_folder(), config_file).text, &root, &err));
    const bl_node *device = bl_node_scalar(pool, NULL, test_device() == BL_CUDA ? "cuda" : "cpu");
    root = bl_node_with(pool, root, "run",
                        bl_node_with(pool, bl_node_find(root, "run"), "device", device));
    bl_plugins plugins = {0};
    if (plugin)
        MUST(bl_plugins_add(&plugins, plugin, &err));
    MUST(bl_plugins_bind(&plugins, root, &err));
    MUST(bl_config_read(pool, root, &config, &err));
    const bl_path path = bl_path_in(test_folder(), out);
    MUST(bl_folder_claim(&folder, (bl_folder_request){path.text, .mode = BL_FOLDER_RESUME}, &err));

    team all = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                .moved = PTHREAD_COND_INITIALIZER,
                .experiment = {.config = &config,
                               .folder = &folder,
                               .resume = true,
                               .plugins = plugin ? &plugins : NULL,
                               .threads = 1,
                               .observer = {NULL, ignore_progress, ignore_ending, never}}};
    for (int rank = 0; rank < count; rank++)
        all.members[rank] = (thread_rank){
            {rank, count, rank, count, total, broadcast, start_sending, start_receiving, finish},
            &all};
    pthread_t threads[MOST_RANKS];
    for (int rank = 0; rank < count; rank++)
        cr_assert_eq(pthread_create(&threads[rank], NULL, run_rank, &all.members[rank]), 0);
    for (int rank = 0; rank < count; rank++) {
        pthread_join(threads[rank], NULL);
        cr_expect_eq(all.members[rank].err.status, all.members[0].err.status);
    }
    bl_folder_release(&folder);
    bl_plugins_clear(&plugins);
    return all.members[0].err;
}

bl_error run_on_threads(int count, const char *config_file, const char *out)
{
    return run_on_threads_with(NULL, count, config_file, out);
}

static bool is_near(double a, double b, double tolerance)
{
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * fmax(1, fabs(a));
}

static void expect_alike_traces(const char *run, const char *other, double tolerance)
{
    const char *a = timeless_trace(run), *b = timeless_trace(other);
    const size_t header = strcspn(a, "\n") + 1;
    cr_assert_eq(strncmp(a, b, header), 0, "%s has other columns", other);
    char *left = (char *)a + header, *right = (char *)b + header;
    for (; *left && *right; left++, right++) {
        const double wanted = strtod(left, &left), got = strtod(right, &right);
        cr_assert(is_near(wanted, got, tolerance), "%s has %.17g for %.17g", other, got, wanted);
    }
    cr_expect(!*left && !*right, "%s has another number of rows", other);
}

static void expect_alike_points(const char *run, const char *other, const char *name,
                                double tolerance)
{
    size_t size, other_size;
    const char *a = file_text(bl_path_in(run, name).text, &size);
    const char *b = file_text(bl_path_in(other, name).text, &other_size);
    cr_assert_eq(size, other_size);
    const char *header_end = memchr(a + 10, '\n', size - 10);
    for (size_t at = (size_t)(header_end + 1 - a); at < size; at += sizeof(double)) {
        double wanted, got;
        memcpy(&wanted, a + at, sizeof wanted);
        memcpy(&got, b + at, sizeof got);
        cr_assert(is_near(wanted, got, tolerance), "%s/%s differs", other, name);
    }
}

void expect_alike(const char *folder, const char *other, double tolerance)
{
    json_t *runs = summary_runs(folder), *others = summary_runs(other);
    cr_assert(json_array_size(runs) > 0 && json_array_size(runs) == json_array_size(others));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *id = text_of(runs, i, "id"), *name;
        const char *a = bl_pool_printf(test_pool(), "%s/runs/%s", folder, id);
        const char *b = bl_pool_printf(test_pool(), "%s/runs/%s", other, id);
        cr_assert_str_eq(text_of(runs, i, "status"), text_of(others, i, "status"), "%s", b);
        expect_alike_traces(a, b, tolerance);
        expect_alike_points(a, b, "x.npy", tolerance);
        expect_alike_points(a, b, "y.npy", tolerance);
        json_t *value, *metrics = json_object_get(json_array_get(runs, i), "metrics");
        const json_t *theirs = json_object_get(json_array_get(others, i), "metrics");
        json_object_foreach (metrics, name, value) {
            const double wanted = json_number_value(value);
            const double got = json_number_value(json_object_get(theirs, name));
            cr_expect(strcmp(name, "seconds") == 0 || is_near(wanted, got, tolerance),
                      "%s ends with %s %.17g for %.17g", b, name, got, wanted);
        }
    }
    json_decref(runs);
    json_decref(others);
}
