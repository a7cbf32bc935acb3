#include "problems/meta/tasks.h"

#include "math/random.h"

#include <inttypes.h>
#include <string.h>

/* An image is CHANNELS x SIDE x SIDE bytes, and a feature is the mean of BLOCK x BLOCK of them. */
enum { CHANNELS = 3, SIDE = 32, BLOCK = 4, BLOCKS = SIDE / BLOCK };
enum { PIXELS = CHANNELS * SIDE * SIDE, FEATURES = CHANNELS * BLOCKS * BLOCKS };

static int64_t samples_in(const bl_meta_tasks *tasks, int set, int64_t agents)
{
    return agents * tasks->tasks * tasks->sets[set].per_task;
}

static bl_status allocate(bl_problem *problem, int64_t hidden, bl_meta_tasks *tasks, bl_error *err)
{
    bl_pool *pool = &problem->pool;
    tasks->images = BL_NEW(pool, double, tasks->image_count * tasks->features + BL_META_PADDING);
    tasks->x0 = BL_NEW(pool, double, tasks->features *hidden);
    bool ready = tasks->images && tasks->x0;
    for (int set = 0; set < BL_META_SETS && ready; set++) {
        tasks->sets[set].images =
            BL_NEW(pool, int32_t, samples_in(tasks, set, problem->context.agents.count));
        ready = tasks->sets[set].images;
    }
    if (!ready)
        return bl_pool_fail(pool, "the tasks", err);
    for (int64_t image = 1; image <= tasks->image_count; image++)
        tasks->images[image * tasks->features - 1] = 1;
    return BL_OK;
}

static void pool_pixels(const uint8_t *pixels, double *features)
{
    int sums[FEATURES] = {0};
    for (int line = 0; line < CHANNELS * SIDE; line++)
        for (int column = 0; column < SIDE; column++)
            sums[line / BLOCK * BLOCKS + column / BLOCK] += pixels[line * SIDE + column];
    for (int j = 0; j < FEATURES; j++)
        features[j] = sums[j] / (255.0 * BLOCK * BLOCK) - 0.5;
}

/* The images class by class, in the order of the file. */
typedef struct {
    int64_t classes;
    int64_t *starts;
    int32_t *images;
} class_index;

static bl_status index_classes(bl_pool *pool, const bl_dataset *data, class_index *out,
                               bl_error *err)
{
    *out = (class_index){data->classes, BL_NEW(pool, int64_t, data->classes + 1),
                         BL_NEW(pool, int32_t, data->rows)};
    if (!out->starts || !out->images)
        return bl_pool_fail(pool, "the tasks", err);
    for (int64_t row = 0; row < data->rows; row++)
        out->starts[data->labels[row]]++;
    for (int64_t c = 0; c < data->classes; c++) {
        if (out->starts[c] < BL_META_SETS)
            return bl_fail(err, BL_ERR_DATA, "meta-learning needs 3 images of every class");
    }
    for (int64_t c = 0; c < data->classes; c++)
        out->starts[c + 1] += out->starts[c];
    for (int64_t row = data->rows - 1; row >= 0; row--)
        out->images[--out->starts[data->labels[row]]] = (int32_t)row;
    return BL_OK;
}

/* Set s takes the images of a class whose rank is s mod 3, so no two sets share one. */
static void draw_way(const bl_problem *problem, const class_index *index, bl_meta_tasks *tasks,
                     int64_t ways, int64_t task_way, int64_t label)
{
    const bl_agents agents = problem->context.agents;
    const bl_stream stream = {problem->context.seed, BL_PURPOSE('s', 'h', 'o', 't')};
    const int64_t size = index->starts[label + 1] - index->starts[label];
    for (int set = 0; set < BL_META_SETS; set++) {
        const int64_t shots = tasks->sets[set].per_task / ways;
        const int64_t choices = bl_div_up(size - set, BL_META_SETS);
        for (int64_t agent = 0; agent < agents.count; agent++)
            for (int64_t at = task_way * shots; at < (task_way + 1) * shots; at++) {
                const int64_t choice =
                    bl_random_below(stream, (uint64_t)(agents.first + agent),
                                    (uint64_t)(at * BL_META_SETS + set), choices);
                tasks->sets[set].images[samples_in(tasks, set, agent) + at] =
                    index->images[index->starts[label] + choice * BL_META_SETS + set];
            }
    }
}

static bl_status draw_samples(bl_problem *problem, const bl_dataset *data, int64_t ways,
                              bl_meta_tasks *tasks, bl_error *err)
{
    class_index index;
    BL_TRY(index_classes(&problem->pool, data, &index, err));
    int64_t *unused = BL_NEW(&problem->pool, int64_t, index.classes);
    if (!unused)
        return bl_pool_fail(&problem->pool, "the tasks", err);
    const bl_stream stream = {problem->context.seed, BL_PURPOSE('w', 'a', 'y', 's')};
    for (int64_t task = 0; task < tasks->tasks; task++) {
        for (int64_t c = 0; c < index.classes; c++)
            unused[c] = c;
        for (int64_t way = 0; way < ways; way++) {
            const int64_t left = index.classes - way;
            const int64_t pick = bl_random_below(stream, (uint64_t)task, (uint64_t)way, left);
            draw_way(problem, &index, tasks, ways, task * ways + way, unused[pick]);
            unused[pick] = unused[left - 1];
        }
    }
    return BL_OK;
}

static bl_status draw_tasks(bl_problem *problem, const bl_meta_options *options,
                            bl_meta_tasks *tasks, bl_error *err)
{
    bl_corpus corpus;
    BL_TRY(
        bl_corpus_load(problem->context.data, &(bl_corpus_request){options->data}, &corpus, err));
    const bl_dataset *data = corpus.data;
    problem->data_digest = corpus.digest;
    if (data->storage != BL_BYTE_ROWS || data->features != PIXELS)
        return bl_fail(err, BL_ERR_DATA, "meta-learning needs 3 x 32 x 32 images, and %s has none",
                       options->data);
    if (options->ways > data->classes)
        return bl_fail(err, BL_ERR_CONFIG, "ways is %" PRId64 ", but %s has %" PRId64 " classes",
                       options->ways, options->data, data->classes);
    const int64_t support = options->ways * options->shots,
                  query = options->ways * options->queries;
    *tasks = (bl_meta_tasks){options->tasks, FEATURES + 1, data->rows,
                             .sets = {{support}, {query}, {query}}};
    BL_TRY(allocate(problem, options->hidden, tasks, err));
    for (int64_t image = 0; image < data->rows; image++)
        pool_pixels(data->bytes + image * PIXELS, tasks->images + image * tasks->features);
    const bl_stream stream = {problem->context.seed, BL_PURPOSE('m', 'e', 't', 'a')};
    for (int64_t i = 0; i < FEATURES * options->hidden; i++)
        tasks->x0[i] = bl_random_normal(stream, 0, (uint64_t)i) / sqrt(FEATURES);
    return draw_samples(problem, data, options->ways, tasks, err);
}

static const char *const given_names[] = {"support", "query", "test", "x0"};

/* Finds the sizes from the arrays. */
static bl_status read_sets(bl_problem *problem, const bl_meta_options *options,
                           bl_meta_tasks *tasks, double *values[BL_META_SETS], bl_error *err)
{
    int64_t shape[] = {problem->context.agents.total, 0, 0, 0};
    *tasks = (bl_meta_tasks){0};
    for (int set = 0; set < BL_META_SETS; set++) {
        const bl_node *node = bl_node_find(options->given, given_names[set]);
        shape[2] = 0;
        BL_TRY(bl_node_numbers(&problem->pool, node, 4, shape, &values[set], err));
        if (shape[2] % options->ways != 0)
            return bl_node_fail(node, err, "each task needs equally many samples of every way");
        tasks->tasks = shape[1];
        tasks->sets[set].per_task = shape[2];
        tasks->features = shape[3] + 1;
        tasks->image_count += samples_in(tasks, set, problem->context.agents.count);
    }
    return BL_OK;
}

static bl_status read_tasks(bl_problem *problem, const bl_meta_options *options,
                            bl_meta_tasks *tasks, bl_error *err)
{
    for (int i = 0; i <= BL_META_SETS; i++)
        if (!bl_node_find(options->given, given_names[i]) || options->given->count != 4)
            return bl_node_fail(options->given, err,
                                "`given` must hold support, query, test and x0, and nothing else");
    double *values[BL_META_SETS];
    BL_TRY(read_sets(problem, options, tasks, values, err));
    BL_TRY(allocate(problem, options->hidden, tasks, err));
    const bl_agents agents = problem->context.agents;
    const int64_t width = tasks->features - 1;
    int32_t image = 0;
    for (int set = 0; set < BL_META_SETS; set++) {
        const double *held = values[set] + samples_in(tasks, set, agents.first) * width;
        for (int64_t sample = 0; sample < samples_in(tasks, set, agents.count); sample++) {
            memcpy(tasks->images + image * tasks->features, held + sample * width,
                   (size_t)width * sizeof *held);
            tasks->sets[set].images[sample] = image++;
        }
    }
    int64_t length = tasks->features * options->hidden;
    return bl_node_numbers(&problem->pool, bl_node_find(options->given, "x0"), 1, &length,
                           &tasks->x0, err);
}

bl_status bl_meta_make_tasks(bl_problem *problem, const bl_meta_options *options,
                             bl_meta_tasks *out, bl_error *err)
{
    return (options->given ? read_tasks : draw_tasks)(problem, options, out, err);
}
