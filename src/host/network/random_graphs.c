/* Random graphs, each in time linear in its edges. */
#include "math/random.h"
#include "network/families.h"

typedef struct {
    bl_stream stream;
    uint64_t attempt, used;
} dice;

static dice dice_for(bl_graph_draw draw)
{
    return (dice){{draw.seed, BL_PURPOSE('e', 'd', 'g', 'e')}, draw.attempt};
}

static double roll(dice *from)
{
    return bl_random_uniform(from->stream, from->attempt, from->used++);
}

static int64_t roll_below(dice *from, int64_t count)
{
    return bl_random_below(from->stream, from->attempt, from->used++, count);
}

/* Jumps from one chosen pair to the next, by a geometric number of pairs. */
void bl_draw_erdos_renyi(bl_edge_list *list, bl_graph_draw draw, double prob)
{
    dice from = dice_for(draw);
    const double pairs = (double)list->nodes * (double)list->nodes;
    for (int64_t a = 1, b = -1; a < list->nodes && !list->overflowed;) {
        b += 1 + (int64_t)fmin(log(roll(&from)) / log1p(-prob), pairs);
        while (b >= a && a < list->nodes)
            b -= a++;
        if (a < list->nodes)
            bl_add_edge(list, a, b);
    }
}

/* Each node's `degree` neighbours, in no order. */
typedef struct {
    int64_t degree;
    int32_t *ends;
} adjacency;

static int32_t *find_end(adjacency graph, int64_t node, int64_t end)
{
    int32_t *ends = graph.ends + node * graph.degree;
    for (int64_t k = 0; k < graph.degree; k++)
        if (ends[k] == end)
            return &ends[k];
    return NULL;
}

static void move_end(adjacency graph, int64_t node, int64_t from, int64_t to)
{
    int32_t *end = find_end(graph, node, from);
    if (end)
        *end = (int32_t)to;
}

/* Turns the edges a-b and c-d into a-d and c-b, unless that makes a loop or a repeat. */
static void switch_links(adjacency graph, int64_t first, int64_t second)
{
    const int64_t a = first / graph.degree, b = graph.ends[first];
    const int64_t c = second / graph.degree, d = graph.ends[second];
    if (a == d || c == b || find_end(graph, a, d) || find_end(graph, c, b))
        return;
    move_end(graph, a, b, d);
    move_end(graph, b, a, c);
    move_end(graph, c, d, b);
    move_end(graph, d, c, a);
}

/* Shuffles a circulant graph by switches, which keep every degree. */
void bl_draw_regular(bl_edge_list *list, bl_graph_draw draw, int64_t degree)
{
    enum { SWITCHES_PER_LINK = 3 };
    const int64_t nodes = list->nodes, links = nodes * degree;
    const adjacency graph = {degree, BL_NEW(list->pool, int32_t, links)};
    if (!graph.ends) {
        list->overflowed = true;
        return;
    }
    for (int64_t link = 0; link < links; link++) {
        const int64_t k = link % degree, hop = 1 + k / 2;
        const int64_t shift = k % 2 ? nodes - hop : k + 1 == degree ? nodes / 2 : hop;
        graph.ends[link] = (int32_t)((link / degree + shift) % nodes);
    }
    dice from = dice_for(draw);
    for (int64_t turn = 0; turn < SWITCHES_PER_LINK * links; turn++)
        switch_links(graph, turn % links, roll_below(&from, links));
    for (int64_t link = 0; link < links; link++)
        if (link / degree < graph.ends[link])
            bl_add_edge(list, link / degree, graph.ends[link]);
}

/* Watts and Strogatz's model. An edge that is moved onto another merges with it. */
void bl_draw_small_world(bl_edge_list *list, bl_graph_draw draw, int64_t degree, double rewire)
{
    dice from = dice_for(draw);
    const int64_t nodes = list->nodes;
    for (int64_t node = 0; node < nodes; node++)
        for (int64_t hop = 1; hop <= degree / 2; hop++) {
            const int64_t shift = roll(&from) < rewire ? 1 + roll_below(&from, nodes - 1) : hop;
            bl_add_edge(list, node, (node + shift) % nodes);
        }
}
