#include "tuning/model.h"

#include "core/output.h"
#include "data/file.h"
#include "experiment/device.h"

#include <jansson.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "BLMODEL\n"
enum { FORMAT = 1, FEW_ROWS = 1000 };

/* Then the encoding as JSON, the weights, and a CRC-32 of all that. */
typedef struct {
    char magic[8];
    uint32_t format, reserved;
    int64_t features, classes, json_bytes;
} header;

_Static_assert(sizeof(header) == 40, "format 1 is fixed");

static void add_scaled(int64_t count, double *sums, double factor, const double *values)
{
#pragma omp simd
    for (int64_t c = 0; c < count; c++)
        sums[c] += factor * values[c];
}

/* Turns a row's logits into chances, and gives the loss of `label`. */
static double to_chances(double *logits, int64_t outputs, int32_t label)
{
    /* Of two classes, the first has the logit 0. */
    double top = outputs == 1 ? 0 : -INFINITY;
    for (int64_t c = 0; c < outputs; c++)
        top = fmax(top, logits[c]);
    const double own = label < 0 ? NAN : outputs > 1 ? logits[label] : label * logits[0];
    double sum = outputs == 1 ? exp(-top) : 0;
    for (int64_t c = 0; c < outputs; c++) {
        logits[c] = exp(logits[c] - top);
        sum += logits[c];
    }
    for (int64_t c = 0; c < outputs; c++)
        logits[c] /= sum;
    return top - own + log(sum);
}

/* Returns the loss. */
static double predict_row(const bl_model *model, const bl_dataset *rows, int64_t row, double *out)
{
    const int64_t outputs = bl_model_outputs(model);
    memcpy(out, model->weights + model->features * outputs, (size_t)outputs * sizeof *out);
    BL_FOR_ENTRIES(rows, row, add_scaled(outputs, out, value, model->weights + j * outputs));
    if (model->classes > 0)
        return to_chances(out, outputs, rows->labels ? rows->labels[row] : -1);
    return rows->targets ? pow(out[0] - rows->targets[row], 2) / 2 : NAN;
}

bl_status bl_model_predict(const bl_model *model, const bl_dataset *rows,
                           const bl_fit_settings *settings, double *predictions, double *losses,
                           bl_error *err)
{
    if (rows->features != model->features)
        return bl_fail(err, BL_ERR_DATA, "the model has %lld features, and the rows %lld",
                       (long long)model->features, (long long)rows->features);
    bl_placement unused; /* but a device that is not there is refused all the same */
    BL_TRY(bl_pick_device(settings->device, 0, 0, &unused, err));
    const int64_t outputs = bl_model_outputs(model);
#pragma omp parallel for num_threads(bl_fit_threads(settings)) if (rows->rows > FEW_ROWS)
    for (int64_t row = 0; row < rows->rows; row++) {
        const double loss = predict_row(model, rows, row, predictions + row * outputs);
        if (losses)
            losses[row] = loss;
    }
    for (int64_t k = 0; k < rows->rows * outputs; k++)
        if (!isfinite(predictions[k]))
            return bl_fail(err, BL_ERR_DATA,
                           "row %lld is too far from the training rows to predict",
                           (long long)(k / outputs + 1));
    return BL_OK;
}

static int64_t weight_count(const bl_model *model)
{
    return (model->features + 1) * bl_model_outputs(model);
}

static bl_status write_parts(const bl_model *model, const char *json, const char *folder,
                             bl_error *err)
{
    header head = {.format = FORMAT,
                   .features = model->features,
                   .classes = model->classes,
                   .json_bytes = (int64_t)strlen(json)};
    memcpy(head.magic, MAGIC, sizeof head.magic);
    const void *parts[] = {&head, json, model->weights};
    const size_t sizes[] = {sizeof head, strlen(json),
                            (size_t)weight_count(model) * sizeof(double)};
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, "model", err));
    uint32_t checksum = 0;
    for (int i = 0; i < 3; i++) {
        fwrite(parts[i], 1, sizes[i], output.file);
        checksum = (uint32_t)crc32_z(checksum, parts[i], sizes[i]);
    }
    fwrite(&checksum, sizeof checksum, 1, output.file);
    return bl_output_commit(&output, err);
}

bl_status bl_model_write(const bl_model *model, const bl_encoding *encoding, const char *folder,
                         bl_error *err)
{
    json_t *tree = bl_encoding_to_json(encoding);
    char *json = tree ? json_dumps(tree, JSON_COMPACT) : NULL;
    json_decref(tree);
    const bl_status status = json ? write_parts(model, json, folder, err)
                                  : bl_fail(err, BL_ERR_MEMORY, "no memory to write the model");
    free(json);
    return status;
}

static bl_status check_whole(bl_bytes file, const char *path, header *head, bl_error *err)
{
    uint32_t checksum;
    const size_t size = (size_t)file.size;
    if (size < sizeof *head + sizeof checksum || memcmp(file.data, MAGIC, sizeof head->magic) != 0)
        return bl_fail(err, BL_ERR_DATA, "%s is not a model that `bilevel tune` wrote", path);
    memcpy(head, file.data, sizeof *head);
    memcpy(&checksum, file.data + size - sizeof checksum, sizeof checksum);
    if (crc32_z(0, (const Bytef *)file.data, size - sizeof checksum) != checksum)
        return bl_fail(err, BL_ERR_DATA, "%s is damaged: its checksum is wrong", path);
    if (head->format != FORMAT)
        return bl_fail(err, BL_ERR_DATA,
                       "%s has format %u, and this release reads %d: upgrade bilevel", path,
                       head->format, FORMAT);
    const double weights =
        ((double)head->features + 1) * (double)(head->classes > 2 ? head->classes : 1);
    if (head->features < 0 || head->json_bytes < 0 ||
        (double)head->json_bytes + weights * sizeof(double) !=
            (double)(size - sizeof *head - sizeof checksum))
        return bl_fail(err, BL_ERR_DATA, "%s is damaged: its sizes do not add up", path);
    return BL_OK;
}

bl_status bl_model_read(bl_pool *pool, const char *folder, bl_model *model, bl_encoding *encoding,
                        bl_error *err)
{
    const bl_path path = bl_path_in(folder, "model");
    if (!bl_path_exists(path.text))
        return bl_fail(err, BL_ERR_DATA,
                       "%s holds no model: give the folder that `bilevel tune` wrote", folder);
    bl_bytes file;
    header head;
    BL_TRY(bl_file_read(pool, path.text, &file, err));
    BL_TRY(check_whole(file, path.text, &head, err));
    *model = (bl_model){head.features, head.classes};
    double *weights = BL_NEW(pool, double, weight_count(model));
    if (!weights)
        return bl_pool_fail(pool, "the model", err);
    const char *json = file.data + sizeof head;
    model->weights =
        memcpy(weights, json + head.json_bytes, (size_t)weight_count(model) * sizeof *weights);
    json_t *tree = json_loadb(json, (size_t)head.json_bytes, 0, NULL);
    const bl_status status = bl_encoding_from_json(pool, tree, path.text, encoding, err);
    json_decref(tree);
    if (status == BL_OK && (encoding->features != model->features ||
                            bl_dictionary_size(&encoding->classes) != model->classes))
        return bl_fail(err, BL_ERR_DATA, "%s is damaged: its weights do not fit its columns",
                       path.text);
    return status;
}
