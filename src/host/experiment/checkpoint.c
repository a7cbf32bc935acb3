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
    int64_t rows, length, size;
} array;

static array array_of(const bl_plan *plan, const bl_state *state)
{
    if (state->kind == BL_STATE_VECTOR)
        return (array){state->vec.data, state->vec.rows, state->vec.length,
                       (int64_t)bl_real_size(plan)};
    if (state->kind == BL_STATE_NUMBER)
        return (array){(char *)state->num.data, state->num.rows, 1, sizeof(double)};
    return (array){(char *)state->host, 1, state->host_count, sizeof(double)};
}

static bl_node *shape_of(bl_pool *pool, array a)
{
    return bl_node_scalar(pool, NULL,
                          bl_pool_printf(pool, "%lld x %lld x %lld", (long long)a.rows,
                                         (long long)a.length, (long long)a.size));
}

/* Writing */

static void put(stream *out, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, out->file);
    out->checksum = crc32_z(out->checksum, bytes, size);
}

static bl_status put_array(stream *out, bl_plan *plan, const bl_state *state, bl_error *err)
{
    const array a = array_of(plan, state);
    const int64_t bytes = a.rows * a.length * a.size;
    char block[BLOCK];
    for (int64_t done = 0; done < bytes && !ferror(out->file); done += BLOCK) {
        const size_t part = (size_t)bl_min_int(BLOCK, bytes - done);
        if (state->kind != BL_STATE_HOST)
            BL_TRY(bl_read_array(plan, block, a.memory + done, part, err));
        put(out, state->kind == BL_STATE_HOST ? a.memory + done : block, part);
    }
    return BL_OK;
}

static const char *description(bl_pool *pool, const bl_run *run)
{
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    bl_node *arrays = bl_node_collection(pool, NULL, BL_NODE_MAP, 0);
    for (int64_t i = 0; i < count; i++)
        arrays = bl_node_with(pool, arrays, state[i].name,
                              shape_of(pool, array_of(run->plan, &state[i])));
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
    int64_t count;
    const bl_state *state = bl_plan_state(run->plan, &count);
    for (int64_t i = 0; i < count; i++)
        BL_TRY(put_array(&out, run->plan, &state[i], err));
    const uint32_t checksum = (uint32_t)out.checksum;
    fwrite(&checksum, sizeof checksum, 1, file);
    return BL_OK;
}

bl_status bl_checkpoint_write(bl_run *run, bl_trace_mark trace, const char *folder, bl_error *err)
{
    bl_pool pool = {0};
    bl_output output = {0};
    const char *text = description(&pool, run);
    bl_status status = text ? bl_output_open(&output, folder, "checkpoint", err)
                            : bl_fail(err, BL_ERR_IO,
                                      "cannot describe the state of %s: two of its arrays have "
                                      "one name, or memory ran out",
                                      run->spec.label);
    output.hurried = bl_run_is_brief(run);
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

static bl_status take_array(FILE *file, bl_plan *plan, const bl_state *state, bl_error *err)
{
    const array a = array_of(plan, state);
    const int64_t bytes = a.rows * a.length * a.size;
    char block[BLOCK];
    for (int64_t done = 0; done < bytes; done += BLOCK) {
        const size_t part = (size_t)bl_min_int(BLOCK, bytes - done);
        if (fread(state->kind == BL_STATE_HOST ? a.memory + done : block, 1, part, file) != part)
            return damaged(err, "it is cut short");
        if (state->kind != BL_STATE_HOST)
            bl_upload(plan, a.memory + done, block, part);
    }
    return bl_plan_status(plan, err);
}

/* Arrays are matched by name, so that their order in the code may change. */
static bl_status take_arrays(bl_pool *pool, FILE *file, bl_plan *plan, const bl_node *arrays,
                             bl_error *err)
{
    int64_t count;
    const bl_state *state = bl_plan_state(plan, &count);
    if (!arrays || arrays->kind != BL_NODE_MAP)
        return damaged(err, "it lists no arrays");
    for (int64_t i = 0; i < count; i++)
        if (!bl_node_equal(bl_node_find(arrays, state[i].name),
                           shape_of(pool, array_of(plan, &state[i]))))
            return bl_fail(err, BL_ERR_DATA, "it has no array '%s' of the shape that the run needs",
                           state[i].name);
    for (int64_t stored = 0; stored < arrays->count; stored++) {
        int64_t i = 0;
        while (i < count && strcmp(state[i].name, arrays->items[stored]->key) != 0)
            i++;
        if (i == count)
            return bl_fail(err, BL_ERR_DATA, "the run has no use for its array '%s'",
                           arrays->items[stored]->key);
        BL_TRY(take_array(file, plan, &state[i], err));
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

    BL_TRY(take_arrays(pool, file, run->plan, bl_node_find(root, "arrays"), err));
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

bl_status bl_checkpoint_read(bl_run *run, const char *folder, bl_checkpoint_place *place,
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
