#include "math/random.h"
#include "support/network.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    bl_vec vec;
    double *values;
} operand;

static operand random_operand(bl_pool *pool, bl_plan *plan, int64_t rows, int64_t length, int draw)
{
    const operand made = {bl_vector(plan, rows, length), BL_NEW(pool, double, rows *length)};
    for (int64_t i = 0; i < rows * length; i++)
        made.values[i] = (float)(bl_random_uniform((bl_stream){7}, draw, (uint64_t)i) - 0.5);
    bl_write_vector(plan, made.vec, made.values);
    return made;
}

/* Runs a = M (a - step b) + 2 c, then c = a - b, and gives the new a followed by the new c. If `w`
 * is given, checks them against plain loops. */
static double *gossip_once(bl_pool *pool, bl_network *network, bl_plan *plan, int64_t length,
                           const double *w)
{
    const int64_t n = bl_network_describe(network).agents, size = n * length;
    const bool lazy = length % 2;
    const operand a = random_operand(pool, plan, n, length, 0);
    const operand b = random_operand(pool, plan, n, length, 1);
    const operand c = random_operand(pool, plan, n, length, 2);
    const bl_num step = bl_number(plan, n, 0);
    double *steps = BL_NEW(pool, double, n), *got = BL_NEW(pool, double, 2 * size);
    for (int64_t i = 0; i < n; i++)
        steps[i] = (double)(i % 4) / 4;
    bl_write_number(plan, step, steps);

    bl_network_open(network, plan);
    bl_begin(plan);
    bl_network_begin_round(network);
    bl_gossip(network, (bl_gossip_call){a.vec, BL_SUM(bl_plus(a.vec), bl_less(step, b.vec)),
                                        .local = BL_SUM(bl_times(bl_const(2), c.vec)), lazy});
    bl_gossip_then(network, c.vec, BL_SUM(bl_plus(a.vec), bl_minus(b.vec)));
    run_recorded(plan);
    MUST(bl_read_vector(plan, a.vec, got, &err));
    MUST(bl_read_vector(plan, c.vec, got + size, &err));
    cr_expect_eq(bl_plan_cost(plan)->floats, (double)length);

    double worst = 0;
    for (int64_t at = 0; w && at < size; at++) {
        const int64_t i = at / length;
        double want = 2 * c.values[at];
        for (int64_t j = 0, from = at % length; j < n; j++, from += length)
            want += (lazy ? (w[i * n + j] + (i == j)) / 2 : w[i * n + j]) *
                    (a.values[from] - steps[j] * b.values[from]);
        const double miss = fabs(got[at] - want) + fabs(got[size + at] - (want - b.values[at]));
        worst = miss <= worst ? worst : miss;
        cr_assert(!isnan(miss));
    }
    cr_expect_lt(worst, 16 * bl_epsilon(plan), "%s, %d agents, length %d: off by %g",
                 bl_network_describe(network).topology, (int)n, (int)length, worst);
    bl_plan_free(plan);
    return got;
}

static const char *const topologies[] = {
    "ring",        "torus",          "grid",        "exponential",     "star",           "complete",
    "small-world", "random-regular", "erdos-renyi", "ring, drop: 0.3", "star, drop: 0.5"};
enum { TOPOLOGIES = sizeof topologies / sizeof *topologies };

/* W through the gossip of numbers, which has no schedule. */
static double *matrix_by_numbers(bl_pool *pool, bl_network *network)
{
    const int64_t n = bl_network_describe(network).agents;
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    bl_network_open(network, plan);
    bl_num *columns = BL_NEW(pool, bl_num, n);
    double *w = BL_NEW(pool, double, n *n);
    for (int64_t i = 0; i < n; i++) {
        w[i * n + i] = 1;
        columns[i] = bl_number(plan, n, 0);
        bl_write_number(plan, columns[i], w + i * n);
    }
    bl_begin(plan);
    bl_network_begin_round(network);
    bl_gossip_numbers(network, columns, (int)n);
    run_recorded(plan);
    for (int64_t i = 0; i < n; i++)
        MUST(bl_read_number(plan, columns[i], w + i * n, &err));
    cr_expect_eq(bl_plan_cost(plan)->floats, (double)n);
    bl_plan_free(plan);
    return w;
}

Test(device_gossip, in_place_gossip_equals_the_product_with_w)
{
    const struct {
        int agents, length;
    } shapes[] = {{1, 5}, {2, 64}, {9, 601}, {70, 35}, {140, 3}, {67, 8}};
    for (int t = 0; t < TOPOLOGIES; t++)
        for (int s = 0; s < 6; s++) {
            bl_pool pool = {0};
            bl_network *network =
                test_network("{agents: %d, topology: %s}", shapes[s].agents, topologies[t]);
            gossip_once(&pool, network, test_plan((s + t) % 2 ? BL_SINGLE : BL_DOUBLE, 2),
                        shapes[s].length, matrix_by_numbers(&pool, network));
            bl_network_free(network);
            bl_pool_clear(&pool);
        }
}

/* A star whose links may drop keeps every one of them at its hub. */
Test(device_gossip, a_hub_hears_all_its_links)
{
    bl_pool pool = {0};
    bl_network *network = test_network("{agents: 150, topology: star, drop: 1e-15}");
    gossip_once(&pool, network, test_plan(BL_SINGLE, 2), 37, matrix_by_numbers(&pool, network));
    bl_network_free(network);
    bl_pool_clear(&pool);
}

/* Large enough for several segments and pieces, which the thread count rearranges. */
Test(gossip, the_thread_count_changes_no_bit)
{
    const struct {
        const char *section;
        int length;
    } cases[] = {{"{agents: 8}", 9001},
                 {"{agents: 3000}", 50},
                 {"{agents: 9000, topology: torus}", 7},
                 {"{agents: 200}", 2100},
                 {"{agents: 1024, topology: torus}", 130},
                 {"{agents: 512, topology: exponential}", 300},
                 {"{agents: 9000, topology: small-world}", 21},
                 {"{agents: 2000, topology: star}", 70}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        bl_pool pool = {0};
        bl_network *network = test_network("%s", cases[c].section);
        const int64_t length = cases[c].length, size = bl_network_describe(network).agents * length;
        const double *one = gossip_once(&pool, network, test_plan(BL_SINGLE, 1), length, NULL);
        const double *three = gossip_once(&pool, network, test_plan(BL_SINGLE, 3), length, NULL);
        cr_expect_arr_eq(one, three, (size_t)(2 * size) * sizeof *one, "%s", cases[c].section);
        bl_network_free(network);
        bl_pool_clear(&pool);
    }
}

/* Gossips rows that repeat with this period. */
enum { PERIOD = 7 };

static double *gossip_periodic(bl_pool *pool, bl_network *network, int64_t length)
{
    const int64_t n = bl_network_describe(network).agents;
    double *values = BL_NEW(pool, double, n *length);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < length; j++)
            values[i * length + j] = (double)((i * i + j % PERIOD * i) % 101);
    bl_plan *plan = test_plan(BL_DOUBLE, 2);
    bl_network_open(network, plan);
    const bl_vec rows = bl_vector(plan, n, length);
    bl_write_vector(plan, rows, values);
    bl_begin(plan);
    bl_gossip(network, (bl_gossip_call){rows, BL_SUM(bl_plus(rows))});
    run_recorded(plan);
    MUST(bl_read_vector(plan, rows, values, &err));
    bl_plan_free(plan);
    return values;
}

Test(device_gossip, rows_too_large_to_stage_at_once_go_in_bands)
{
    enum { AGENTS = 8200, LENGTH = 300 };
    bl_pool pool = {0};
    bl_network *network = test_network("{agents: %d, topology: random-regular}", AGENTS);
    const double *narrow = gossip_periodic(&pool, network, PERIOD);
    const double *banded = gossip_periodic(&pool, network, LENGTH);
    int64_t wrong = 0;
    for (int64_t i = 0; i < AGENTS; i++)
        for (int64_t j = 0; j < LENGTH; j++)
            wrong += banded[i * LENGTH + j] != narrow[i * PERIOD + j % PERIOD];
    cr_expect_eq(wrong, 0);
    bl_network_free(network);
    bl_pool_clear(&pool);
}

Test(device_gossip, links_drop_at_the_given_rate_and_anew_each_round)
{
    enum { AGENTS = 40, ROUNDS = 20 };
    bl_network *network = test_network("{agents: %d, topology: complete, drop: 0.25}", AGENTS);
    double *w = mixing_matrix(network), down = 0;
    for (int i = 0; i < AGENTS; i++)
        for (int j = 0; j < i; j++) {
            cr_expect_eq(w[i * AGENTS + j], w[j * AGENTS + i]);
            cr_expect(w[i * AGENTS + j] == 0 || w[i * AGENTS + j] == 1.0 / AGENTS);
            down += w[i * AGENTS + j] == 0;
        }
    cr_expect_float_eq(down / (AGENTS * (AGENTS - 1) / 2.0), 0.25, 0.06); /* four deviations */
    free(w);
    bl_network_free(network);

    /* The same links every round would leave some leaves of a star cut off for good. */
    network = test_network("{agents: 12, topology: star, drop: 0.5}");
    bl_plan *plan = test_plan(BL_DOUBLE, 1);
    bl_network_open(network, plan);
    double values[12] = {1}, sum = 0;
    const bl_vec rows = bl_vector(plan, 12, 1);
    bl_write_vector(plan, rows, values);
    bl_begin(plan);
    bl_network_begin_round(network);
    bl_gossip(network, (bl_gossip_call){rows, BL_SUM(bl_plus(rows))});
    MUST(bl_replay(plan, bl_end(plan), ROUNDS, &err));
    MUST(bl_read_vector(plan, rows, values, &err));
    for (int i = 0; i < 12; i++) {
        cr_expect_gt(values[i], 0);
        sum += values[i];
    }
    cr_expect_float_eq(sum, 1, 1e-14);
    bl_plan_free(plan);
    bl_network_free(network);
}

Test(device_gossip, agents_that_agree_stay_put_in_single_precision)
{
    bl_network *network = test_network("{agents: 6, self_weight: 0.3}");
    bl_plan *plan = test_plan(BL_SINGLE, 1);
    bl_network_open(network, plan);
    double values[6] = {0.7, 0.7, 0.7, 0.7, 0.7, 0.7};
    const bl_vec rows = bl_vector(plan, 6, 1);
    bl_write_vector(plan, rows, values);
    bl_begin(plan);
    bl_gossip(network, (bl_gossip_call){rows, BL_SUM(bl_plus(rows))});
    MUST(bl_replay(plan, bl_end(plan), 100, &err));
    MUST(bl_read_vector(plan, rows, values, &err));
    for (int i = 0; i < 6; i++)
        cr_expect_eq(values[i], 0.7F);
    bl_plan_free(plan);
    bl_network_free(network);
}
