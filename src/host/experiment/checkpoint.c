#include "experiment/checkpoint.h"

#include "core/number.h"
#include "experiment/state.h"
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
    uint64_t text_bytes; /* of the YAML after this record */
    uint64_t data_digest, graph_digest;
    int64_t step, converged;
    int64_t trace_bytes, trace_checksum;
    double seconds, gradient_calls, hvp_calls, samples, floats;
} record;

_Static_assert(sizeof(record) == 112, "format 1 is fixed");

/* Writing */

static const char *description(bl_pool *pool, const bl_run *run, const bl_opening *opening)
{
    const bl_node remark = {.text = run->solver.remark, .quoted = true};
    const bl_node *shapes = bl_state_shapes(pool, run);
    bl_node *root = bl_node_with(pool, NULL, "settings", bl_spec_resolved(pool, &run->spec));
    root = bl_node_with(pool, bl_node_with(pool, root, "remark", &remark), "arrays", shapes);
    root = bl_node_with(pool, root, "opening", bl_opening_node(pool, opening));
    return shapes && pool->refused_bytes == 0 ? bl_node_yaml(pool, root) : NULL;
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
    bl_summed_file out = {file};
    bl_summed_put(&out, &head, sizeof head);
    bl_summed_put(&out, text, head.text_bytes);
    BL_TRY(bl_state_put(&out, run, err));
    fwrite(&out.checksum, sizeof out.checksum, 1, file);
    return BL_OK;
}

bl_status bl_checkpoint_write(bl_run *run, const bl_checkpoint_place *place, const char *folder,
                              bl_care care, bl_error *err)
{
    if (!bl_leads(run->ranks))
        return bl_state_put(NULL, run, err);
    bl_pool pool = {0};
    bl_output output = {0};
    const char *text = description(&pool, run, &place->opening);
    bl_status status = text ? bl_output_open(&output, folder, "checkpoint", err)
                            : bl_fail(err, BL_ERR_IO,
                                      "cannot describe the state of %s: two of its arrays have "
                                      "one name, or memory ran out",
                                      run->spec.label);
    output.care = care;
    if (status == BL_OK)
        status = put_all(output.file, run, place->trace, text, err);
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

/* A run passes its own budget in its last step, but it cannot stand for a run on a smaller one. */
static bl_status check_budgets(const record *head, const bl_run_options *now,
                               const bl_node *settings, bl_error *err)
{
    const struct {
        const char *key;
        double limit, spent;
    } budgets[] = {{"steps", now->steps == BL_UNSET ? 0 : (double)now->steps, (double)head->step},
                   {"max_seconds", now->max_seconds, head->seconds},
                   {"max_calls", now->max_calls, head->gradient_calls + head->hvp_calls},
                   {"max_floats", now->max_floats, head->floats}};
    for (size_t i = 0; i < sizeof budgets / sizeof *budgets; i++) {
        double before = 0;
        bl_node_number(bl_node_find(bl_node_find(settings, "run"), budgets[i].key), &before);
        const double limit = budgets[i].limit;
        if (limit > 0 && budgets[i].spent > limit && (before == 0 || limit < before))
            return bl_fail(err, BL_ERR_CONFIG, "it has spent %s, which is more than run.%s",
                           bl_format_rounded(budgets[i].spent, 8).text, budgets[i].key);
    }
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
        bl_node_parse(pool, text, head.text_bytes, "checkpoint", NULL, &root, NULL) != BL_OK ||
        !bl_node_find(root, "arrays"))
        return damaged(err, "its settings cannot be read");
    BL_TRY(bl_spec_continues(bl_node_find(root, "settings"), settings, err));
    BL_TRY(check_inputs(&head, run, settings, err));
    BL_TRY(check_budgets(&head, &run->spec.run, bl_node_find(root, "settings"), err));
    *place = (bl_checkpoint_place){head.step,
                                   {head.trace_bytes, head.trace_checksum},
                                   bl_opening_read(bl_node_find(root, "opening"))};
    if (!run->plan)
        return BL_OK;

    BL_TRY(bl_state_take(pool, file, run, bl_node_find(root, "arrays"), err));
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
    const bl_status status = bl_leads(ranks) ? read_file(run, folder, place, err) : BL_OK;
    bl_state_finish_taking(run);
    bl_ranks_share(ranks, place, sizeof *place);
    bl_ranks_share(ranks, &run->step, sizeof run->step);
    bl_ranks_share(ranks, &run->seconds, sizeof run->seconds);
    bl_ranks_share(ranks, &run->solver.converged, sizeof run->solver.converged);
    bl_ranks_share(ranks, bl_plan_cost(run->plan), sizeof(bl_cost));
    return bl_ranks_agree(ranks, status == BL_OK ? bl_plan_status(run->plan, err) : status, err);
}
