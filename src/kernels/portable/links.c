/* Work on the links of a network that moves no vectors. */
#include "math/random.h"
#include "portable/portable.h"

enum { AGENTS_PER_TEAM = 128, TOGETHER = 3 };

/* Three numbers share a walk over the links. Past the last, they repeat it. */
BL_DEVICE_FUNCTION void mix_three(const bl_gossip_numbers_args *args, int64_t first, int from)
{
    const bl_links links = args->links;
    const real *weights = (const real *)links.weights;
    bl_num in[TOGETHER], halo[TOGETHER];
    double *out[TOGETHER];
    for (int k = 0; k < TOGETHER; k++) {
        const int64_t n = bl_min_int(from + k, args->count - 1);
        in[k] = args->in[n];
        halo[k] = args->halo[n];
        out[k] = args->out[n].data;
    }
    BL_EACH (i, bl_min_int(AGENTS_PER_TEAM, links.agents - first)) {
        const int64_t agent = first + i;
        double own[TOGETHER], pull[TOGETHER] = {0};
        for (int k = 0; k < TOGETHER; k++)
            own[k] = in[k].data[agent];
        for (int64_t link = links.offsets[agent]; link < links.offsets[agent + 1]; link++) {
            const int64_t other = links.neighbours[link];
            for (int k = 0; k < TOGETHER; k++) {
                const double theirs = other < links.agents
                                          ? in[k].data[other]
                                          : bl_num_at(halo[k], other - links.agents);
                pull[k] += weights[link] * (theirs - own[k]);
            }
        }
        for (int k = 0; k < TOGETHER; k++)
            out[k][agent] = own[k] + pull[k];
    }
}

BL_TEAM(mix_numbers, bl_gossip_numbers_args)
{
    for (int from = 0; from < args->count; from += TOGETHER)
        mix_three(args, team * AGENTS_PER_TEAM, from);
}

BL_KERNEL(gossip_numbers)
{
    BL_RUN_TEAMS(mix_numbers, args, bl_div_up(args->links.agents, AGENTS_PER_TEAM),
                 8 * AGENTS_PER_TEAM * args->count);
}

BL_ITEM(draw_links, bl_drop_links_args)
{
    const bl_links *links = &args->links;
    const bl_stream stream = {args->seed, BL_PURPOSE('d', 'r', 'o', 'p')};
    const uint64_t round = (uint64_t)bl_num_at(args->round, 0);
    for (int64_t link = links->offsets[item]; link < links->offsets[item + 1]; link++) {
        const int64_t own = args->first_agent + item, other = args->ends[link];
        const int64_t pair = bl_min_int(own, other) * args->all_agents + bl_max_int(own, other);
        const bool down = bl_random_uniform(stream, round, (uint64_t)pair) < args->chance;
        ((real *)links->weights)[link] = down ? 0 : ((const real *)args->when_up)[link];
    }
}

BL_KERNEL(drop_links)
{
    BL_RUN_ITEMS(draw_links, args, args->links.agents, 256);
}
