/* The spectral gap by the Lanczos iteration on I - W, away from its constant eigenvector. */
#include "math/random.h"
#include "network/graph.h"

enum { MOST_STEPS = 4000, FEWEST_STEPS = 20, STEPS_PER_CHECK = 20 };
#define MOST_WORK 4e8 /* visits to links and agents */

/* The tridiagonal matrix so far: beta[k] joins rows k - 1 and k. */
typedef struct {
    int64_t size;
    double alpha[MOST_STEPS], beta[MOST_STEPS + 1];
} tridiagonal;

static int64_t eigenvalues_below(const tridiagonal *matrix, double bound)
{
    int64_t count = 0;
    double pivot = 1;
    for (int64_t k = 0; k < matrix->size; k++) {
        pivot = matrix->alpha[k] - bound - matrix->beta[k] * matrix->beta[k] / pivot;
        if (fabs(pivot) < 1e-200)
            pivot = -1e-200;
        count += pivot < 0;
    }
    return count;
}

/* The eigenvalue with `rank` others below it, by bisection. All lie in [0, 2]. */
static double eigenvalue(const tridiagonal *matrix, int64_t rank)
{
    double low = 0, high = 2;
    for (int halving = 0; halving < 60; halving++) {
        const double middle = (low + high) / 2;
        if (eigenvalues_below(matrix, middle) > rank)
            high = middle;
        else
            low = middle;
    }
    return high;
}

static double gap_of(const tridiagonal *matrix)
{
    return fmin(eigenvalue(matrix, 0), 2 - eigenvalue(matrix, matrix->size - 1));
}

/* Removes the mean, scales to length 1, and returns the length before that. */
static double normalize(double *vector, int64_t count)
{
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += vector[i];
    const double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++) {
        vector[i] -= mean;
        squares += vector[i] * vector[i];
    }
    const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    for (int64_t i = 0; i < count; i++)
        vector[i] *= scale;
    return sqrt(squares);
}

/* Adds a row to the matrix, and replaces `before` by the vector after `now`. */
static void extend(const bl_graph *graph, tridiagonal *matrix, const double *now, double *before)
{
    const double beta = matrix->beta[matrix->size];
    double alpha = 0;
    for (int64_t agent = 0; agent < graph->agents; agent++) {
        double next = -beta * before[agent];
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++)
            next += graph->weights[link] * (now[agent] - now[graph->neighbours[link]]);
        before[agent] = next;
        alpha += next * now[agent];
    }
    for (int64_t agent = 0; agent < graph->agents; agent++)
        before[agent] -= alpha * now[agent];
    matrix->alpha[matrix->size++] = alpha;
    matrix->beta[matrix->size] = normalize(before, graph->agents);
}

static double iterate(const bl_graph *graph, tridiagonal *matrix, double *vectors)
{
    const int64_t agents = graph->agents;
    const double affordable = MOST_WORK / (double)(graph->offsets[agents] + 6 * agents);
    const int64_t steps = (int64_t)fmin(fmax(affordable, FEWEST_STEPS), MOST_STEPS);
    /* Where neighbours have close numbers, a ramp is already near the slowest mode. */
    const bl_stream stream = {0, BL_PURPOSE('g', 'a', 'p', ' ')};
    for (int64_t agent = 0; agent < agents; agent++)
        vectors[agent] =
            (double)agent / (double)agents + 0.1 * bl_random_uniform(stream, 0, (uint64_t)agent);
    normalize(vectors, agents);

    double checked = INFINITY;
    for (int64_t k = 0; k < steps; k++) {
        extend(graph, matrix, vectors + k % 2 * agents, vectors + (k + 1) % 2 * agents);
        if (matrix->beta[matrix->size] < 1e-10)
            break;
        if (matrix->size % STEPS_PER_CHECK == 0) {
            const double gap = gap_of(matrix);
            if (checked - gap < 1e-11 * gap)
                break;
            checked = gap;
        }
    }
    return gap_of(matrix);
}

bl_status bl_graph_estimate_gap(const bl_graph *graph, double *gap, bl_error *err)
{
    bl_pool pool = {0};
    tridiagonal *matrix = BL_NEW(&pool, tridiagonal, 1);
    double *vectors = BL_NEW(&pool, double, 2 * graph->agents);
    const bool ready = matrix && vectors;
    if (ready)
        *gap = iterate(graph, matrix, vectors);
    bl_pool_clear(&pool);
    return ready ? BL_OK : bl_pool_fail(&pool, "the spectral gap", err);
}
