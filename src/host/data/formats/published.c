#include "data/formats/published.h"

#include "data/formats/formats.h"

#include <inttypes.h>
#include <unistd.h>

static const bl_read_options no_options;

static bl_reading start_part(bl_pool *pool, const char *path, bl_raw *part, bl_error *err)
{
    *part = (bl_raw){.path = path};
    return (bl_reading){.pool = pool, .options = &no_options, .raw = part, .err = err};
}

static bl_status take_post(void *context, const char *name, bl_bytes *bytes, bl_error *err)
{
    (void)err;
    bl_documents **parts = context;
    if (name && strstr(name, "20news-bydate-train/"))
        return bl_documents_add(parts[0], name, *bytes);
    if (name && strstr(name, "20news-bydate-test/"))
        return bl_documents_add(parts[1], name, *bytes);
    return BL_OK;
}

bl_status bl_read_news(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err)
{
    const char *path = bl_pool_printf(pool, "%s" BL_NEWS_ARCHIVE, folder);
    bl_reading readings[2];
    bl_documents *posts[2];
    for (int p = 0; p < 2; p++) {
        readings[p] = start_part(pool, path, &parts[p], err);
        posts[p] = bl_documents_new(&readings[p], true);
        if (!path || !posts[p])
            return bl_pool_fail(pool, BL_NEWS_ARCHIVE, err);
    }
    BL_TRY(bl_file_walk(pool, path, take_post, posts, err));
    for (int p = 0; p < 2; p++) {
        BL_TRY(bl_documents_finish(posts[p]));
        if (!parts[p].matrix.rows)
            return bl_fail(err, BL_ERR_DATA, "%s is damaged: it has no posts in 20news-bydate-%s",
                           path, p ? "test" : "train");
        BL_TRY(bl_reading_finish(&readings[p]));
    }
    return BL_OK;
}

bl_status bl_read_mnist(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err)
{
    for (int p = 0; p < 2; p++) {
        const char *path =
            bl_pool_printf(pool, "%s%s", folder, p ? BL_TEST_IMAGES : BL_TRAIN_IMAGES);
        if (!path)
            return bl_pool_fail(pool, folder, err);
        BL_TRY(bl_raw_read(pool, path, &no_options, &parts[p], err));
        if (parts[p].kind != BL_RAW_IMAGES)
            return bl_fail(err, BL_ERR_DATA, "%s is not an IDX file of images", path);
    }
    return BL_OK;
}

enum {
    CIFAR_PIXELS = 3072,
    CIFAR_RECORD = 1 + CIFAR_PIXELS,
    CIFAR_CLASSES = 10,
    CIFAR_BATCHES = 6
};

/* In the order of their numbers, which is also their sorted order. */
static const char *const cifar_classes[CIFAR_CLASSES] = {
    "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"};

static bl_status take_batch(void *context, const char *name, bl_bytes *bytes, bl_error *err)
{
    static const char *const names[CIFAR_BATCHES] = {"data_batch_1.bin", "data_batch_2.bin",
                                                     "data_batch_3.bin", "data_batch_4.bin",
                                                     "data_batch_5.bin", BL_CIFAR_TEST};
    (void)err;
    bl_bytes *batches = context;
    const char *slash = name ? strrchr(name, '/') : NULL;
    for (int b = 0; name && b < CIFAR_BATCHES; b++)
        if (strcmp(slash ? slash + 1 : name, names[b]) == 0) {
            batches[b] = *bytes;
            bytes->data = NULL;
        }
    return BL_OK;
}

static bl_status join_batches(const bl_reading *reading, const bl_bytes *batches, int count)
{
    bl_raw *raw = reading->raw;
    int64_t rows = 0;
    for (int b = 0; b < count; b++) {
        if (batches[b].size % CIFAR_RECORD)
            return bl_fail(reading->err, BL_ERR_DATA,
                           "%s: a batch of %" PRId64 " bytes is cut off within an image", raw->path,
                           batches[b].size);
        rows += batches[b].size / CIFAR_RECORD;
    }
    uint8_t *next = BL_NEW(reading->pool, uint8_t, rows * CIFAR_PIXELS);
    if (!next || !bl_add_column(reading, "label", BL_ROLE_LABEL))
        return bl_reading_no_memory(reading);
    raw->format = "CIFAR-10";
    raw->kind = BL_RAW_IMAGES;
    raw->matrix = (bl_dataset){
        .rows = rows, .features = CIFAR_PIXELS, .storage = BL_BYTE_ROWS, .bytes = next};
    for (int b = 0; b < count; b++) {
        for (int64_t at = 0; at < batches[b].size; at += CIFAR_RECORD, next += CIFAR_PIXELS) {
            const uint8_t label = (uint8_t)batches[b].data[at];
            if (label >= CIFAR_CLASSES)
                return bl_raw_fail(raw, raw->label->codes.count, reading->err,
                                   "%d is no label of CIFAR-10", label);
            BL_TRY(bl_add_cell(reading, raw->label, bl_span_of(cifar_classes[label])));
            memcpy(next, batches[b].data + at + 1, CIFAR_PIXELS);
        }
        bl_pool_drop(reading->pool, batches[b].data);
    }
    return bl_reading_finish(reading);
}

bl_status bl_read_cifar(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err)
{
    const char *archive = bl_pool_printf(pool, "%s" BL_CIFAR_ARCHIVE, folder);
    if (!archive)
        return bl_pool_fail(pool, folder, err);
    const char *path = access(archive, F_OK) == 0 ? archive : folder;
    bl_bytes batches[CIFAR_BATCHES] = {0};
    BL_TRY(bl_file_walk(pool, path, take_batch, batches, err));
    const bl_reading train = start_part(pool, path, &parts[0], err);
    const bl_reading test = start_part(pool, path, &parts[1], err);
    BL_TRY(join_batches(&train, batches, CIFAR_BATCHES - 1));
    return join_batches(&test, batches + CIFAR_BATCHES - 1, 1);
}
