#include "experiment/state.h"

#include <string.h>
#include <zlib.h>

enum { BLOCK = 1 << 16 };

/* Where an array of the state lies, in the precision that it has on the device. */
typedef struct {
    char *memory;
    bool on_host;
    int64_t rows, length, size; /* the rows of all ranks */
    bl_ranks *holders;          /* NULL: each rank has it whole */
} array;

static array array_of(const bl_run *run, const bl_state *state)
{
    array a = {state->vec.data, false, state->vec.rows, state->vec.length,
               (int64_t)bl_real_size(run->plan)};
    if (state->kind == BL_STATE_HOST)
        a = (array){(char *)state->host, true, state->host_rows,
                    state->host_count / state->host_rows, sizeof(double)};
    if (state->kind == BL_STATE_NUMBER)
        a = (array){(char *)state->num.data, false, state->num.rows, 1, sizeof(double)};
    const bl_agents agents = run->problem->context.agents;
    if (run->solver.type->decentralized && !state->common && a.rows == agents.count) {
        a.rows = agents.total;
        a.holders = run->ranks;
    }
    return a;
}

static bl_node *shape_of(bl_pool *pool, array a)
{
    return bl_node_scalar(pool, NULL,
                          bl_pool_printf(pool, "%lld x %lld x %lld", (long long)a.rows,
                                         (long long)a.length, (long long)a.size));
}

bl_node *bl_state_shapes(bl_pool *pool, const bl_run *run)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    bl_node *shapes = bl_node_collection(pool, NULL, BL_NODE_MAP, 0);
    for (int64_t i = 0; i < count; i++)
        shapes =
            bl_node_with(pool, shapes, state[i].name, shape_of(pool, array_of(run, &state[i])));
    return pool->refused_bytes == 0 && shapes->count == count ? shapes : NULL;
}

/* A walk through the blocks of an array that this rank handles: all of them on rank 0, and its own
 * on any other. It starts as all zero. */
typedef struct {
    int holder;
    int64_t offset; /* within the holder's rows */
    size_t size;
    bool own;
} block_place;

static bool next_block(array a, block_place *at)
{
    const int holders = a.holders ? a.holders->count : 1, rank = a.holders ? a.holders->rank : 0;
    at->offset += (int64_t)at->size;
    for (; at->holder < holders; at->holder++, at->offset = 0) {
        const int64_t bytes = bl_agents_of(a.rows, at->holder, holders).count * a.length * a.size;
        at->own = at->holder == rank;
        at->size = (size_t)bl_min_int(BLOCK, bytes - at->offset);
        if (at->size > 0 && (at->own || rank == 0))
            return true;
    }
    return false;
}

static void pass_block(bl_ranks *ranks, int from, int to, char *block, size_t size)
{
    if (!ranks || from == to)
        return;
    if (ranks->rank == from)
        ranks->send(ranks, to, block, size);
    else
        ranks->receive(ranks, from, block, size);
    ranks->finish(ranks);
}

void bl_summed_put(bl_summed_file *out, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, out->file);
    out->checksum = (uint32_t)crc32_z(out->checksum, bytes, size);
}

/* Ranks other than 0 have no `out`. */
static bl_status put_array(bl_summed_file *out, bl_plan *plan, array a, bl_error *err)
{
    char block[BLOCK];
    for (block_place at = {0}; next_block(a, &at) && !(out && ferror(out->file));) {
        if (at.own && a.on_host)
            memcpy(block, a.memory + at.offset, at.size);
        else if (at.own)
            BL_TRY(bl_read_array(plan, block, a.memory + at.offset, at.size, err));
        pass_block(a.holders, at.holder, 0, block, at.size);
        if (out)
            bl_summed_put(out, block, at.size);
    }
    return BL_OK;
}

bl_status bl_state_put(bl_summed_file *out, const bl_run *run, bl_error *err)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    for (int64_t i = 0; i < count; i++) {
        const array a = array_of(run, &state[i]);
        if (out || a.holders)
            BL_TRY(put_array(out, run->plan, a, err));
    }
    return BL_OK;
}

/* Ranks other than 0 have no file. Rank 0 goes on after a failure, since they are waiting. */
static bool take_array(FILE *file, const bl_run *run, array a)
{
    char block[BLOCK];
    bool whole = true;
    for (block_place at = {0}; next_block(a, &at);) {
        whole &= !file || fread(block, 1, at.size, file) == at.size;
        if (a.holders)
            pass_block(a.holders, 0, at.holder, block, at.size);
        else
            bl_ranks_share(run->ranks, block, at.size);
        if (at.own && a.on_host)
            memcpy(a.memory + at.offset, block, at.size);
        else if (at.own)
            bl_upload(run->plan, a.memory + at.offset, block, at.size);
    }
    return whole;
}

/* Rank 0 names each array before it deals it out, and ends with NO_MORE. */
enum { NO_MORE = -1 };

static int64_t announce(bl_ranks *ranks, int64_t index)
{
    bl_ranks_share(ranks, &index, sizeof index);
    return index;
}

/* Arrays are matched by name, so that their order in the code may change. */
bl_status bl_state_take(bl_pool *pool, FILE *file, const bl_run *run, const bl_node *shapes,
                        bl_error *err)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    for (int64_t i = 0; i < count; i++) {
        const bl_node *shape = bl_node_find(shapes, state[i].name);
        if ((shape || !state[i].optional) &&
            !bl_node_equal(shape, shape_of(pool, array_of(run, &state[i]))))
            return bl_fail(err, BL_ERR_DATA, "it has no array '%s' of the shape that the run needs",
                           state[i].name);
    }
    for (int64_t stored = 0; stored < shapes->count; stored++) {
        int64_t i = 0;
        while (i < count && strcmp(state[i].name, shapes->items[stored]->key) != 0)
            i++;
        if (i == count)
            return bl_fail(err, BL_ERR_DATA, "the run has no use for its array '%s'",
                           shapes->items[stored]->key);
        if (!take_array(file, run, array_of(run, &state[announce(run->ranks, i)])))
            return bl_fail(err, BL_ERR_DATA, "it is cut short");
    }
    return BL_OK;
}

void bl_state_finish_taking(const bl_run *run)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    for (int64_t i; (i = announce(run->ranks, NO_MORE)) != NO_MORE;)
        take_array(NULL, run, array_of(run, &state[i]));
}
