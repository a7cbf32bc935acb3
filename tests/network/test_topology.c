#include "core/lapack.h"
#include "math/random.h"
#include "support/network.h"
#include "support/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double gap_of(const bl_network *network, bool *estimated)
{
    double gap;
    MUST(bl_network_gap(network, &gap, estimated, &err));
    return gap;
}

/* rho and the least eigenvalue of a matrix of n rows, by LAPACK. */
static double rho_of(const double *w, int64_t n, double *least)
{
    double *values = BL_NEW(test_pool(), double, n);
    MUST(bl_symmetric_eigenvalues(n, w, values, &err));
    *least = values[0];
    return n == 1 ? 0 : fmax(fabs(values[0]), fabs(values[n - 2]));
}

Test(device_topology, golden_graphs)
{
    const bl_node *cases = node_at(test_golden("decentralized.json"), "topologies");
    for (int64_t c = 0; c < cases->count; c++) {
        const bl_node *expect = node_at(cases->items[c], "expect");
        const int64_t n = (int64_t)number_at(cases->items[c], "agents");
        const char *options = node_text(node_at(cases->items[c], "topology"));
        bl_network *network = test_network("{agents: %d, %s", (int)n, options + 1);
        double *w = mixing_matrix(network), least, *want;
        bool estimated;
        cr_expect_eq(bl_network_describe(network).edges, (int64_t)number_at(expect, "edges"));
        cr_expect_float_eq(gap_of(network, &estimated), number_at(expect, "gap"), 1e-12, "%s",
                           options);
        cr_expect_float_eq(rho_of(w, n, &least), number_at(expect, "rho"), 1e-12, "%s", options);
        cr_expect_float_eq(least, number_at(expect, "lambda_min"), 1e-12, "%s", options);
        if (bl_node_find(expect, "W")) {
            MUST(bl_node_numbers(test_pool(), node_at(expect, "W"), 2, (int64_t[]){n, n}, &want,
                                 &err));
            for (int64_t i = 0; i < n * n; i++)
                cr_expect_float_eq(w[i], want[i], 1e-12, "%s", options);
        }
        free(w);
        bl_network_free(network);
    }
}

static void expect_doubly_stochastic(const double *w, int n, int64_t edges, const char *name)
{
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            sum += w[i * n + j];
            edges -= j < i && w[i * n + j] > 0;
            if (w[i * n + j] < 0 || fabs(w[i * n + j] - w[j * n + i]) > 1e-15)
                cr_assert_fail("%s of %d: entry %d, %d", name, n, i, j);
        }
        cr_expect_float_eq(sum, 1, 1e-14);
    }
    cr_expect_eq(edges, 0, "%s of %d", name, n);
}

Test(topology, every_size_gives_a_doubly_stochastic_matrix_with_the_stated_gap)
{
    for (int t = 0; strcmp(bl_topology_at(t)->name, "edges") != 0; t++)
        for (int n = 1; n <= 50; n += n < 20 ? 1 : 5) {
            const char *name = bl_topology_at(t)->name;
            if (strcmp(name, "ladder") == 0 && n % 2 && n > 1)
                continue;
            bl_network *network = test_network("{agents: %d, topology: %s}", n, name);
            cr_expect_str_eq(bl_network_describe(network).topology, name);
            double *w = mixing_matrix(network), least;
            bool estimated;
            expect_doubly_stochastic(w, n, bl_network_describe(network).edges, name);
            cr_expect_float_eq(gap_of(network, &estimated), 1 - rho_of(w, n, &least), 1e-9,
                               "%s of %d", name, n);
            free(w);
            bl_network_free(network);
        }
}

Test(topology, a_ring_with_little_weight_on_itself_is_held_back_by_its_negative_mode)
{
    bl_network *network = test_network("{agents: 6, self_weight: 0.01}");
    bool estimated;
    cr_expect_float_eq(gap_of(network, &estimated), 0.02, 1e-14);
    cr_expect_not(estimated);
    bl_network_free(network);
}

/* The expected gap is from a dense eigendecomposition. */
Test(topology, a_gap_without_closed_form_is_marked_as_an_estimate)
{
    bl_network *network = test_network("{agents: 1024, topology: grid}");
    bool estimated;
    cr_expect_float_eq(gap_of(network, &estimated), 0.001956, 5e-7);
    cr_expect(estimated);
    bl_network_free(network);
}

Test(topology, random_graphs_have_their_edge_counts_and_follow_the_seed)
{
    const struct {
        const char *section;
        double edges, slack;
    } cases[] = {{"topology: random-regular, degree: 5", 2500, 0},
                 {"topology: small-world, degree: 6, rewire: 0.2", 2990, 10},
                 {"topology: erdos-renyi, prob: 0.02", 9990, 400}};
    for (int c = 0; c < 3; c++) {
        bl_network_facts facts[3];
        for (int i = 0; i < 3; i++) {
            bl_network *network =
                test_network("{agents: 1000, seed: %d, %s}", i / 2, cases[c].section);
            facts[i] = bl_network_describe(network);
            bool estimated;
            /* A ring of these degrees has a gap below 0.001. */
            cr_expect_gt(gap_of(network, &estimated), 0.01);
            cr_expect_leq(fabs((double)facts[i].edges - cases[c].edges), cases[c].slack);
            bl_network_free(network);
        }
        cr_expect_eq(facts[0].digest, facts[1].digest);
        cr_expect_neq(facts[0].digest, facts[2].digest);
    }
}

static void expect_refused(const char *section, const char *words)
{
    bl_network *network;
    bl_error err = {0};
    cr_expect_neq(try_network(section, 1, &network, &err), BL_OK, "%s", section);
    cr_expect(strstr(err.message, words), "%s: %s", section, err.message);
}

Test(topology, graphs_that_cannot_work_are_refused_by_name)
{
    const char *const cases[][2] = {
        {"{topology: edges, edges: [[0, 1], [2, 3], [3, 4]]}", "node 0 is cut off"},
        {"{agents: 3, topology: edges, edges: [[0, 1]]}", "node 2 is cut off"},
        {"{agents: 2, topology: edges, edges: [[0, 2]]}", "from 0 to 1"},
        {"{topology: edges}", "`file`"},
        {"{file: graph.txt}", "takes no `file`; `edges` does"},
        {"{agents: 7, topology: ladder}", "even"},
        {"{agents: 8, topology: torus, rows: 3}", "must divide"},
        {"{agents: 2, self_weight: 0.5}", "3 agents"},
        {"{agents: 7, topology: random-regular, degree: 3}", "odd"},
        {"{agents: 4, topology: small-world, degree: 4}", "less than agents"},
        {"{agents: 500, topology: erdos-renyi, prob: 0.001}", "not connected"},
        {"{agents: 100000, topology: complete, drop: 0.1}", "4999950000 edges"},
        {"{agents: 10000000, topology: exponential}", "at most"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        expect_refused(cases[c][0], cases[c][1]);
}

/* The section for a graph file with this text, which lasts until the process ends. */
static const char *section_for_text(const char *text, const char *more)
{
    FILE *file = tmpfile();
    cr_assert(file && fputs(text, file) >= 0 && fflush(file) == 0);
    return bl_pool_printf(test_pool(), "{topology: edges, file: /proc/self/fd/%d%s}", fileno(file),
                          more);
}

Test(graph_file, one_graph_saved_in_many_ways_reads_the_same)
{
    const char *const long_numbers = "9007199254740992 9007199254740993\n"
                                     "9007199254740993 9007199254740994\n"
                                     "9007199254740993 9007199254740995\n"
                                     "9007199254740994 9007199254740995\n";
    const char *const texts[] = {
        "0 1\n1 2\n1 3\n2 3\n",
        "\xEF\xBB\xBF# comment\r\n% another\r\n1\t2\r\n\r\n2\t3\r\n2\t4\r\n3\t4",
        "100 20 0,5\n20 9 2\n9 20 1\n20 3000 1\n3000 100 1\n100 100 7\n",
        "Our network\nFrom;To;Weight\n0;1;0,5\n1;2;1,5\n1;3;2\n2;3;1\n;;\n",
        "source,target\n\"Ann A\",Bo\nBo,Cy\nBo,Di\nCy,Di\n",
        "0 1 {'weight': 1, 'colour': 'red'}\n1 2 {}\n1 3 {}\n2 3 {}\n",
        "weight,target,source\n7,1,0\n7,2,1\n7,3,1\n7,3,2\n",
        ",source,target\n0,0,1\n1,1,2\n2,1,3\n3,2,3\n",
        "Ann A\tBo\nBo\tCy\nBo\tDi\nCy\tDi\n",
        "0.0e0 1.0e0\n1 2\n01 3\n2 3.0\n",
        long_numbers,
        "%%MatrixMarket matrix coordinate real general\n4 4 4\n1 2 -.5\n3 2 1\n2 4 1\n4 3 1\n"};
    bl_network *listed = test_network("{topology: edges, edges: [[0, 1], [1, 2], [1, 3], [2, 3]]}");
    for (size_t t = 0; t < sizeof texts / sizeof *texts; t++) {
        bl_network *read = test_network("%s", section_for_text(texts[t], ""));
        cr_expect_eq(bl_network_describe(read).digest, bl_network_describe(listed).digest, "%s",
                     texts[t]);
        bl_network_free(read);
    }
    bl_network_free(listed);
}

Test(graph_file, bad_files_are_refused_with_line_and_cause)
{
    const char *const cases[][2] = {
        {"# nothing\n", "holds no edges"},
        {"1 2\n2\n2 3\n", ":2: an edge is two nodes"},
        {"1 2\n2 x\n2 3\n", ":2: `x` is no node number"},
        {"1 2\n2 2.5\n", ":2: `2.5` is no node number"},
        {"0 1 0 0 1\n1 0 1 0 0\n", "5 fields"},
        {"from to\n0 0 1\n1 1 2\n", ":2: the header has 2 fields"},
        {"0 1 1\n1 0 1\n1 1 0\n", "adjacency matrix"},
        {"10 20\n20 30\n40 50\n", "node 40 is cut off"},
        {"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", "node 3 is cut off"},
        {"%%MatrixMarket matrix coordinate pattern general\n2 3 1\n2 1\n", "square"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++)
        expect_refused(section_for_text(cases[c][0], ""), cases[c][1]);
    expect_refused(section_for_text("1 2\n2 3\n", ", agents: 8"), "has 3 nodes, but agents is 8");
}

Test(graph_file, damaged_files_are_read_or_refused_but_never_crash)
{
    const char alphabet[] = "019 ,;|\t\r\n\"{#%.e-x";
    const bl_stream stream = {11};
    int accepted = 0;
    for (uint64_t turn = 0; turn < 400; turn++) {
        char text[] = "title\n,source,target\n0,0,1\n1,1,\"2\"\n2,1,3\n3,2,3\n";
        for (uint64_t change = 0; change < 2 * (1 + turn % 4); change += 2)
            text[bl_random_below(stream, turn, change, sizeof text - 1)] =
                alphabet[bl_random_below(stream, turn, change + 1, sizeof alphabet - 1)];
        bl_network *network;
        bl_error err = {0};
        if (try_network(section_for_text(text, ""), 1, &network, &err) == BL_OK) {
            cr_expect_leq(bl_network_describe(network).edges, 8);
            bl_network_free(network);
            accepted++;
        } else {
            cr_expect_eq(err.status, BL_ERR_DATA, "%s", err.message);
        }
    }
    cr_expect(accepted > 0 && accepted < 400);
}

Test(graph_file, published_graphs_have_their_known_sizes)
{
    const struct {
        const char *name;
        int64_t agents, edges;
    } graphs[] = {{"formats/karate.edgelist", 34, 77},
                  {"formats/karate.mtx", 34, 78},
                  {"formats/as20000102.txt", 6474, 12572},
                  {"formats/out.opsahl-powergrid", 4941, 6594},
                  {"formats/west0067.mtx", 67, 287}};
    for (size_t g = 0; g < sizeof graphs / sizeof *graphs; g++) {
        bl_network *network =
            test_network("{topology: edges, file: '%s'}", test_data(graphs[g].name));
        cr_expect_eq(bl_network_describe(network).agents, graphs[g].agents, "%s", graphs[g].name);
        cr_expect_eq(bl_network_describe(network).edges, graphs[g].edges, "%s", graphs[g].name);
        bl_network_free(network);
    }
}
