#include "network/graph.h"

#include "types.h"

#include <math.h>
#include <stdlib.h>

void bl_add_edge(bl_edge_list *list, int64_t a, int64_t b)
{
    if (list->count == list->capacity && !list->overflowed) {
        const int64_t capacity = bl_min_int(2 * list->capacity + 64, BL_MAX_EDGES);
        bl_edge *items = capacity > list->count
                             ? bl_pool_resize(list->pool, list->items, capacity, sizeof *items)
                             : NULL;
        list->overflowed = !items;
        if (items) {
            list->items = items;
            list->capacity = capacity;
        }
    }
    if (!list->overflowed)
        list->items[list->count++] = (bl_edge){(int32_t)a, (int32_t)b};
}

bl_status bl_graph_new(bl_pool *pool, int64_t agents, int64_t links, bl_graph *out, bl_error *err)
{
    *out = (bl_graph){.agents = agents,
                      .offsets = BL_NEW(pool, int64_t, agents + 1),
                      .neighbours = BL_NEW(pool, int32_t, links),
                      .weights = BL_NEW(pool, double, links),
                      .gap = NAN};
    return out->offsets && out->neighbours && out->weights ? BL_OK
                                                           : bl_pool_fail(pool, "the graph", err);
}

/* Files each edge under both of its ends. */
static void scatter(const bl_edge_list *list, bl_graph *graph)
{
    int64_t *offsets = graph->offsets;
    for (int64_t e = 0; e < list->count; e++) {
        offsets[list->items[e].a]++;
        offsets[list->items[e].b]++;
    }
    for (int64_t agent = 0; agent < graph->agents; agent++)
        offsets[agent + 1] += offsets[agent];
    for (int64_t e = 0; e < list->count; e++) {
        const bl_edge edge = list->items[e];
        graph->neighbours[--offsets[edge.a]] = edge.b;
        graph->neighbours[--offsets[edge.b]] = edge.a;
    }
}

static int compare_nodes(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void drop_loops_and_repeats(bl_graph *graph)
{
    int32_t *neighbours = graph->neighbours;
    int64_t kept = 0;
    for (int64_t agent = 0; agent < graph->agents; agent++) {
        const int64_t first = graph->offsets[agent], last = graph->offsets[agent + 1];
        qsort(neighbours + first, (size_t)(last - first), sizeof *neighbours, compare_nodes);
        graph->offsets[agent] = kept;
        int32_t before = -1;
        for (int64_t link = first; link < last; link++) {
            const int32_t other = neighbours[link];
            if (other != agent && other != before)
                neighbours[kept++] = other;
            before = other;
        }
    }
    graph->offsets[graph->agents] = kept;
    graph->edges = kept / 2;
}

static int64_t degree(const bl_graph *graph, int64_t agent)
{
    return graph->offsets[agent + 1] - graph->offsets[agent];
}

bl_status bl_graph_build(bl_pool *pool, const bl_edge_list *list, bl_graph *out, bl_error *err)
{
    if (list->overflowed && list->count == BL_MAX_EDGES)
        return bl_fail(err, BL_ERR_CONFIG, "a graph can have %d edges at most", BL_MAX_EDGES);
    if (list->overflowed)
        return bl_pool_fail(list->pool, "the graph", err);
    BL_TRY(bl_graph_new(pool, list->nodes, 2 * list->count, out, err));
    scatter(list, out);
    drop_loops_and_repeats(out);
    for (int64_t agent = 0; agent < out->agents; agent++)
        for (int64_t link = out->offsets[agent]; link < out->offsets[agent + 1]; link++) {
            const int64_t most = bl_max_int(degree(out, agent), degree(out, out->neighbours[link]));
            out->weights[link] = 1 / (double)(1 + most);
        }
    return BL_OK;
}

/* Marks all that `start` reaches with start + 1, and counts them. */
static int64_t flood(const bl_graph *graph, int32_t start, int32_t *marks, int32_t *queue)
{
    int64_t count = 0;
    marks[start] = start + 1;
    queue[count++] = start;
    for (int64_t next = 0; next < count; next++) {
        const int32_t agent = queue[next];
        for (int64_t link = graph->offsets[agent]; link < graph->offsets[agent + 1]; link++) {
            const int32_t other = graph->neighbours[link];
            if (!marks[other]) {
                marks[other] = start + 1;
                queue[count++] = other;
            }
        }
    }
    return count;
}

bl_status bl_graph_find_cut_off(const bl_graph *graph, int64_t *node, bl_error *err)
{
    bl_pool pool = {0};
    int32_t *marks = BL_NEW(&pool, int32_t, 2 * graph->agents);
    if (!marks)
        return bl_pool_fail(&pool, "the graph", err);
    int64_t largest = 0, its_mark = 0;
    for (int32_t agent = 0; agent < graph->agents; agent++) {
        const int64_t size = marks[agent] ? 0 : flood(graph, agent, marks, marks + graph->agents);
        if (size > largest) {
            largest = size;
            its_mark = marks[agent];
        }
    }
    *node = -1;
    for (int64_t agent = 0; agent < graph->agents && *node < 0; agent++)
        if (marks[agent] != its_mark)
            *node = agent;
    bl_pool_clear(&pool);
    return BL_OK;
}
