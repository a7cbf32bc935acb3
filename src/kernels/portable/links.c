/* Work on the links of a network that moves no vectors. */
#include "math/random.h"
#include "portable/portable.h"

BL_ITEM(mix_numbers, bl_gossip_numbers_args)
{
    const bl_links *links = &args->links;
    const real *weights = (const real *)links->weights;
    for (int n = 0; n < args->count; n++) {
        const double own = bl_num_at(args->in[n], item);
        double pull = 0;
        for (int64_t link = links->offsets[item]; link < links->offsets[item + 1]; link++) {
            const int64_t other = links->neighbours[link];
            const double theirs = other < links->agents
                                      ? bl_num_at(args->in[n], other)
                                      : bl_num_at(args->halo[n], other - links->agents);
            pull += weights[link] * (theirs - own);
        }
        args->out[n].data[item] = own + pull;
    }
}

BL_KERNEL(gossip_numbers)
{
    BL_RUN_ITEMS(mix_numbers, args, args->links.agents, 32 * args->count);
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
