#include "network/share.h"
#include "support/run.h"

static bl_share share_of_torus(int rows, int columns, int rank, int ranks)
{
    bl_edge_list list = {test_pool(), (int64_t)rows * columns};
    for (int64_t agent = 0; agent < list.nodes; agent++) {
        bl_add_edge(&list, agent, (agent + columns) % list.nodes);
        bl_add_edge(&list, agent, agent - agent % columns + (agent + 1) % columns);
    }
    bl_graph graph;
    bl_share share;
    MUST(bl_graph_build(test_pool(), &list, &graph, &err));
    MUST(bl_share_graph(test_pool(), &graph, &(bl_ranks){rank, ranks}, &share, &err));
    return share;
}

Test(share, a_band_of_a_torus_trades_its_two_edges_and_mixes_the_rest_meanwhile)
{
    for (int rank = 0; rank < 4; rank++) {
        const bl_share share = share_of_torus(24, 5, rank, 4);
        cr_assert_eq(share.peer_count, 2);
        for (int p = 0; p < 2; p++) {
            cr_expect_eq(share.peers[p].rank % 2, 1 - rank % 2);
            cr_expect(share.peers[p].sent == 5 && share.peers[p].received == 5);
        }
        cr_assert_eq(share.stretch_count, 3);
        cr_expect(share.stretches[0].first == 5 && share.stretches[0].graph.agents == 20);
    }
}

Test(share, a_row_goes_to_a_rank_once_however_many_agents_there_read_it)
{
    const bl_share share = share_of_torus(3, 4, 0, 2);
    cr_expect(share.peer_count == 1 && share.sent == 6 && share.received == 6);
    cr_expect_eq(share.stretch_count, 1);
}
