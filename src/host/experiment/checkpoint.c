#include "experiment/checkpoint.h"

#include "network/network.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define MAGIC "BILEVEL\n"
enum { FORMAT = 1, BLOCK = 1 << 16 };

typedef struct {
    char magic[8];
    uint32_t format, reserved;
    uint64_t
        text_bytes; /* of the YAML after this record: settings, remark and the arrays' shapes */
    uint64_t data_digest, graph_digest;
    int64_t step, converged;
    int64_t trace_bytes, trace_checksum;
    double seconds, gradient_calls, hvp_calls, samples, floats;
} record;

_Static_assert(sizeof(record) == 112, "format 1 is fixed");

typedef struct {
    FILE *file;
    uLong checksum;
} stream;

/* Where an array of the state lies, in the precision that it has on the device. */
typedef struct {
    char *memory;
    bool on_host;
    int64_t rows, length, size; /* the rows of all ranks */
    bl_ranks *holders;          /* NULL: each rank has it whole */
} array;

static array array_of(const bl_run *run, const bl_state *state)
{
    array a = {(char *)state->host, true, 1, state->host_count, sizeof(double)};
    if (state->kind == BL_STATE_VECTOR)
        a = (array){state->vec.data, false, state->vec.rows, state->vec.length,
                    (int64_t)bl_real_size(run->plan)};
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
    if (from == to)
        return;
    if (ranks->rank == from)
        ranks->send(ranks, to, block, size);
    else
        ranks->receive(ranks, from, block, size);
    ranks->finish(ranks);
}

/* Writing */

static void put(stream *out, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, out->file);
    out->checksum = crc32_z(out->checksum, bytes, size);
}

/* Ranks other than 0 have no `out`. */
static bl_status put_array(stream *out, bl_plan *plan, array a, bl_error *err)
{
    char block[BLOCK];
    for (block_place at = {0}; next_block(a, &at) && !(out && ferror(out->file));) {
        if (a.on_host)
            memcpy(block, a.memory + at.offset, at.size);
        else if (at.own)
            BL_TRY(bl_read_array(plan, block, a.memory + at.offset, at.size, err));
        pass_block(a.holders, at.holder, 0, block, at.size);
        if (out)
            put(out, block, at.size);
    }
    return BL_OK;
}

static bl_status put_arrays(stream *out, const bl_run *run, bl_error *err)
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

static const char *description(bl_pool *pool, const bl_run *run)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    bl_node *arrays = bl_node_collection(pool, NULL, BL_NODE_MAP, 0);
    for (int64_t i = 0; i < count; i++)
        arrays =
            bl_node_with(pool, arrays, state[i].name, shape_of(pool, array_of(run, &state[i])));
    const bl_node remark = {.text = run->solver.remark, .quoted = true};
    bl_node *root = bl_node_with(pool, NULL, "settings", bl_spec_resolved(pool, &run->spec));
    root = bl_node_with(pool, bl_node_with(pool, root, "remark", &remark), "arrays", arrays);
    const bool whole = pool->refused_bytes == 0 && arrays->count == count;
    return whole ? bl_node_yaml(pool, root) : NULL;
}

static bl_status put_all(FILE *file, bl_run *run, bl_trace_mark trace, const char *text,
                         bl_error *err)
{
    const bl_cost *cost = bl_plan_cost(run->plan);
    record head = {.format = FORMAT,
                   .text_bytes = strlen(text),
                   .data_digest = run->problem->data_digest,
                   .graph_digest = bl_network_describe(run->network).digest,
                   .step = run->step,
                   .converged = run->solver.converged,
                   .trace_bytes = trace.bytes,
                   .trace_checksum = trace.checksum,
                   .seconds = run->seconds,
                   .gradient_calls = cost->gradient_calls,
                   .hvp_calls = cost->hvp_calls,
                   .samples = cost->samples,
                   .floats = cost->floats};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    stream out = {file};
    put(&out, &head, sizeof head);
    put(&out, text, head.text_bytes);
    BL_TRY(put_arrays(&out, run, err));
    const uint32_t checksum = (uint32_t)out.checksum;
    fwrite(&checksum, sizeof checksum, 1, file);
    return BL_OK;
}

bl_status bl_checkpoint_write(bl_run *run, bl_trace_mark trace, const char *folder, bl_care care,
                              bl_error *err)
{
    if (!bl_leads(run->ranks))
        return put_arrays(NULL, run, err);
    bl_pool pool = {0};
    bl_output output = {0};
    const char *text = description(&pool, run);
    bl_status status = text ? bl_output_open(&output, folder, "checkpoint", err)
                            : bl_fail(err, BL_ERR_IO,
                                      "cannot describe the state of %s: two of its arrays have "
                                      "one name, or memory ran out",
                                      run->spec.label);
    output.care = care;
    if (status == BL_OK)
        status = put_all(output.file, run, trace, text, err);
    if (status == BL_OK)
        status = bl_output_commit(&output, err);
    bl_output_abandon(&output);
    bl_pool_clear(&pool);
    return status;
}

/* Reading */

#define damaged(err, why) \
    bl_fail(err, BL_ERR_DATA, "it is damaged (%s). Remove the run's folder to run it again", why)

/* Reads the record, and checks the whole file before anything in it is believed. */
static bl_status verify(FILE *file, record *head, bl_error *err)
{
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || fread(head, sizeof *head, 1, file) != 1)
        return damaged(err, "it is cut short");
    if (memcmp(head->magic, MAGIC, sizeof head->magic) != 0)
        return damaged(err, "it does not start as a checkpoint does");
    uint32_t stored;
    uLong checksum = crc32_z(0, (const Bytef *)head, sizeof *head);
    int64_t left = facts.st_size - (int64_t)(sizeof *head + sizeof stored);
    char block[BLOCK];
    for (size_t got;
         left > 0 && (got = fread(block, 1, (size_t)bl_min_int(BLOCK, left), file)) > 0;) {
        checksum = crc32_z(checksum, (const Bytef *)block, got);
        left -= (int64_t)got;
    }
    if (fread(&stored, sizeof stored, 1, file) != 1 || stored != checksum)
        return damaged(err, "its checksum is wrong");
    if (head->format > FORMAT)
        return bl_fail(err, BL_ERR_DATA, "it has format %u, which needs a later release than %s",
                       head->format, BL_VERSION);
    if (head->text_bytes > (uint64_t)facts.st_size || head->step < 0 || head->trace_bytes < 0 ||
        fseek(file, sizeof *head, SEEK_SET) != 0)
        return damaged(err, "its sizes do not add up");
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
        if (a.on_host)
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
static bl_status take_arrays(bl_pool *pool, FILE *file, const bl_run *run, const bl_node *arrays,
                             bl_error *err)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    if (!arrays || arrays->kind != BL_NODE_MAP)
        return damaged(err, "it lists no arrays");
    for (int64_t i = 0; i < count; i++) {
        const bl_node *shape = bl_node_find(arrays, state[i].name);
        if ((shape || !state[i].optional) &&
            !bl_node_equal(shape, shape_of(pool, array_of(run, &state[i]))))
            return bl_fail(err, BL_ERR_DATA, "it has no array '%s' of the shape that the run needs",
                           state[i].name);
    }
    for (int64_t stored = 0; stored < arrays->count; stored++) {
        int64_t i = 0;
        while (i < count && strcmp(state[i].name, arrays->items[stored]->key) != 0)
            i++;
        if (i == count)
            return bl_fail(err, BL_ERR_DATA, "the run has no use for its array '%s'",
                           arrays->items[stored]->key);
        if (!take_array(file, run, array_of(run, &state[announce(run->ranks, i)])))
            return damaged(err, "it is cut short");
    }
    return BL_OK;
}

static bl_status check_inputs(const record *head, const bl_run *run, const bl_node *settings,
                              bl_error *err)
{
    const bl_node *data = bl_node_find(bl_node_find(settings, "problem"), "data");
    if (head->data_digest != run->problem->data_digest)
        return bl_fail(err, BL_ERR_DATA, "the data has changed (%s, or a file that goes with it)",
                       data && data->text ? data->text : "the problem's");
    if (head->graph_digest != bl_network_describe(run->network).digest)
        return bl_fail(err, BL_ERR_DATA, "the links in network.file have changed");
    return BL_OK;
}

static bl_status take_all(bl_pool *pool, FILE *file, bl_run *run, bl_checkpoint_place *place,
                          bl_error *err)
{
    record head;
    BL_TRY(verify(file, &head, err));
    char *text = BL_NEW(pool, char, (int64_t)head.text_bytes);
    const bl_node *settings = bl_spec_resolved(pool, &run->spec);
    BL_TRY(bl_node_built(pool, err));
    bl_node *root;
    if (fread(text, 1, head.text_bytes, file) != head.text_bytes ||
        bl_node_parse(pool, text, head.text_bytes, "checkpoint", NULL, &root, NULL) != BL_OK)
        return damaged(err, "its settings cannot be read");
    BL_TRY(bl_spec_continues(bl_node_find(root, "settings"), settings, err));
    BL_TRY(check_inputs(&head, run, settings, err));
    *place = (bl_checkpoint_place){head.step, {head.trace_bytes, head.trace_checksum}};
    if (!run->plan)
        return BL_OK;

    BL_TRY(take_arrays(pool, file, run, bl_node_find(root, "arrays"), err));
    const bl_node *remark = bl_node_find(root, "remark");
    snprintf(run->solver.remark, sizeof run->solver.remark, "%s",
             remark && remark->text ? remark->text : "");
    run->solver.converged = head.converged;
    run->step = head.step;
    run->seconds = head.seconds;
    *bl_plan_cost(run->plan) =
        (bl_cost){head.gradient_calls, head.hvp_calls, head.samples, head.floats};
    return BL_OK;
}

static bl_status read_file(bl_run *run, const char *folder, bl_checkpoint_place *place,
                           bl_error *err)
{
    const bl_path path = bl_path_in(folder, "checkpoint");
    FILE *file = fopen(path.text, "rbe");
    if (!file)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path.text, strerror(errno));
    bl_pool pool = {0};
    const bl_status status = take_all(&pool, file, run, place, err);
    bl_pool_clear(&pool);
    fclose(file);
    if (status != BL_OK && err)
        bl_error_set(err, status, "cannot resume from %s: %s", path.text, err->message);
    return status;
}

bl_status bl_checkpoint_read(bl_run *run, const char *folder, bl_checkpoint_place *place,
                             bl_error *err)
{
    if (!run->plan)
        return read_file(run, folder, place, err);
    bl_ranks *ranks = run->ranks;
    bl_status status = BL_OK;
    if (bl_leads(ranks)) {
        status = read_file(run, folder, place, err);
        announce(ranks, NO_MORE);
    } else {
        int64_t count;
        const bl_state *state = bl_plan_state(run->plan, &count);
        for (int64_t i; (i = announce(ranks, NO_MORE)) != NO_MORE;)
            take_array(NULL, run, array_of(run, &state[i]));
    }
    bl_ranks_share(ranks, place, sizeof *place);
    bl_ranks_share(ranks, &run->step, sizeof run->step);
    bl_ranks_share(ranks, &run->seconds, sizeof run->seconds);
    bl_ranks_share(ranks, &run->solver.converged, sizeof run->solver.converged);
    bl_ranks_share(ranks, bl_plan_cost(run->plan), sizeof(bl_cost));
    return bl_ranks_agree(ranks, status == BL_OK ? bl_plan_status(run->plan, err) : status, err);
}
