#include "data/named.h"

#include "core/output.h"
#include "data/download.h"
#include "data/formats/published.h"

#include <stdlib.h>

#define MNIST_HOST "https://ossci-datasets.s3.amazonaws.com/mnist/"
#define FASHION_HOST "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"

static const bl_named_set sets[] = {
    {"20news",
     "20 Newsgroups: 11,314 + 7,532 posts in 20 groups (Ken Lang)",
     "",
     {{BL_NEWS_ARCHIVE, "https://ndownloader.figshare.com/files/5975967",
       "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610"}},
     .read = bl_read_news},
    {"mnist",
     "MNIST: 60,000 + 10,000 handwritten digits (LeCun, Cortes and Burges)",
     "mnist/",
     {{BL_TRAIN_IMAGES, MNIST_HOST BL_TRAIN_IMAGES, "f68b3c2dcbeaaa9fbdd348bbdeb94873"},
      {BL_TRAIN_LABELS, MNIST_HOST BL_TRAIN_LABELS, "d53e105ee54ea40749a09fcbcd1e9432"},
      {BL_TEST_IMAGES, MNIST_HOST BL_TEST_IMAGES, "9fb629c4189551a2d022fa330f9573f3"},
      {BL_TEST_LABELS, MNIST_HOST BL_TEST_LABELS, "ec29112dd5afa0611ce80d1b7f02629c"}},
     .read = bl_read_mnist},
    {"fashion-mnist",
     "Fashion-MNIST: 60,000 + 10,000 pictures of clothing (Xiao, Rasul and Vollgraf)",
     "fashion-mnist/",
     {{BL_TRAIN_IMAGES, FASHION_HOST BL_TRAIN_IMAGES, "8d4fb7e6c68d591d4c3dfef9ec88bf0d"},
      {BL_TRAIN_LABELS, FASHION_HOST BL_TRAIN_LABELS, "25c81989df183df01b3e8a0aad5dffbe"},
      {BL_TEST_IMAGES, FASHION_HOST BL_TEST_IMAGES, "bef4ecab320f06d8554ea6380940ec79"},
      {BL_TEST_LABELS, FASHION_HOST BL_TEST_LABELS, "bb300cfdad3c16e7a12a480ee83cd310"}},
     .read = bl_read_mnist},
    {"cifar10",
     "CIFAR-10: 50,000 + 10,000 colour images (Krizhevsky, Nair and Hinton)",
     "cifar10/",
     {{BL_CIFAR_ARCHIVE, "https://www.cs.toronto.edu/~kriz/" BL_CIFAR_ARCHIVE,
       "c32a1d4ab5d03f1284b67883e8d87530"}},
     .unpacked = BL_CIFAR_TEST,
     .read = bl_read_cifar},
};

enum { SETS = sizeof sets / sizeof *sets };

const bl_named_set *bl_named_sets(int64_t *count)
{
    *count = SETS;
    return sets;
}

const bl_named_set *bl_named_find(const char *name)
{
    for (const bl_named_set *set = sets; set < sets + SETS; set++)
        if (strcmp(set->name, name) == 0)
            return set;
    return NULL;
}

/* The set's folder below the value of an environment variable. NULL if that has none. */
static const char *folder_below(bl_pool *pool, const char *variable, const char *below,
                                const bl_named_set *set)
{
    const char *root = getenv(variable);
    return root && *root ? bl_pool_printf(pool, "%s/%s%s", root, below, set->folder) : NULL;
}

static const char *cache_folder(bl_pool *pool, const bl_named_set *set)
{
    const char *folder = folder_below(pool, "XDG_CACHE_HOME", "bilevel/", set);
    return folder ? folder : folder_below(pool, "HOME", ".cache/bilevel/", set);
}

static bool has_file(const char *folder, const char *name)
{
    return bl_path_exists(bl_path_in(folder, name).text);
}

static bool holds_set(const char *folder, const bl_named_set *set)
{
    bool whole = true;
    for (int f = 0; f < BL_NAMED_FILES && set->files[f].name; f++)
        whole &= has_file(folder, set->files[f].name);
    return whole || (set->unpacked && has_file(folder, set->unpacked));
}

const char *bl_named_locate(bl_pool *pool, const bl_named_set *set)
{
    const char *folders[] = {folder_below(pool, "BILEVEL_DATA", "", set), cache_folder(pool, set),
                             bl_pool_printf(pool, "/usr/share/datasets/%s", set->folder)};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (folders[i] && holds_set(folders[i], set))
            return folders[i];
    return NULL;
}

bl_status bl_named_fetch(bl_pool *pool, const bl_named_set *set, const bl_notes *notes,
                         const char **folder, bl_error *err)
{
    *folder = bl_named_locate(pool, set);
    if (*folder)
        return BL_OK;
    *folder = cache_folder(pool, set);
    if (!*folder)
        return bl_fail(
            err, BL_ERR_DATA,
            "%s is not in $BILEVEL_DATA, and without $HOME or $XDG_CACHE_HOME there is no "
            "place to download %s to",
            set->name, set->files[0].url);
    for (int f = 0; f < BL_NAMED_FILES && set->files[f].name; f++) {
        const bl_named_file *file = &set->files[f];
        if (has_file(*folder, file->name))
            continue;
        bl_note(notes, "downloading %s to %s", file->url, *folder);
        BL_TRY(bl_download(file->url, file->sum, *folder, file->name, err));
    }
    return BL_OK;
}

bl_status bl_named_read(bl_pool *pool, const bl_named_set *set, const bl_notes *notes,
                        bl_raw parts[2], bl_error *err)
{
    const char *folder;
    BL_TRY(bl_named_fetch(pool, set, notes, &folder, err));
    return set->read(pool, folder, parts, err);
}
