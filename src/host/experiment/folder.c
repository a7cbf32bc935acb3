#include "experiment/folder.h"

#include "experiment/report/report.h"
#include "experiment/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK ".lock"

/* In the order of removal: while any run is left, so is the config that it belongs to. */
static const struct {
    const char *name;
    const char *only_with; /* without this beside it, a file of that name is the user's own */
} results[] = {{"report.html"},
               {"figures"},
               {"table.csv"},
               {"table.tex"},
               {"slopes.csv"},
               {"slopes.tex"},
               {"model", "runs/tune"},
               {"coefficients.csv", "runs/tune"},
               {"rows.csv", "runs/clean"},
               {"runs"},
               {"config.yaml"},
               {"summary.json"}};

enum { RESULTS = sizeof results / sizeof *results };

static const char *first_result(const char *path)
{
    for (int i = 0; i < RESULTS; i++)
        if (bl_path_exists(bl_path_in(path, results[i].name).text))
            return results[i].name;
    return NULL;
}

static bl_path numbered(const char *stem, int number)
{
    bl_path path;
    snprintf(path.text, sizeof path.text, number > 1 ? "results/%.200s-%d" : "results/%.200s", stem,
             number);
    return path;
}

static bl_status choose_default(bl_folder *folder, bl_folder_request request, bl_error *err)
{
    BL_TRY(bl_make_folder("results", err));
    int number = 1;
    while (bl_path_exists(numbered(request.stem, number + 1).text))
        number++;
    folder->path = numbered(request.stem, number);
    if (request.mode == BL_FOLDER_RESUME && bl_path_exists(folder->path.text))
        return BL_OK;
    /* Making it is the test, so that two processes never pick the same one. */
    while (mkdir(folder->path.text, 0777) != 0) {
        if (errno != EEXIST)
            return bl_fail(err, BL_ERR_IO, "cannot make the folder %s: %s", folder->path.text,
                           strerror(errno));
        folder->path = numbered(request.stem, ++number);
    }
    folder->made = true;
    return BL_OK;
}

/* The kernel drops the lock of a process that is killed, so none is ever stale. */
static bl_status lock(bl_folder *folder, bl_error *err)
{
    const char *path = folder->path.text;
    folder->lock = open(bl_path_in(path, LOCK).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (folder->lock < 0)
        return bl_fail(err, BL_ERR_IO, "cannot write in %s: %s", path, strerror(errno));
    struct stat facts;
    const bool held = flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!held && fstat(folder->lock, &facts) == 0 && facts.st_nlink > 0)
        return BL_OK;
    close(folder->lock);
    return bl_fail(err, BL_ERR_CONFIG,
                   "another run is using %s; wait for it, or choose another --out", path);
}

bl_status bl_folder_claim(bl_folder *folder, bl_folder_request request, bl_error *err)
{
    *folder = (bl_folder){0};
    if (request.path) {
        snprintf(folder->path.text, sizeof folder->path.text, "%s", request.path);
        folder->made = !bl_path_exists(request.path);
        BL_TRY(bl_make_folder(request.path, err));
    } else {
        BL_TRY(choose_default(folder, request, err));
    }
    BL_TRY(lock(folder, err));
    const char *found = first_result(folder->path.text);
    if (request.mode != BL_FOLDER_NEW || !found)
        return BL_OK;
    bl_folder_release(folder);
    return bl_fail(err, BL_ERR_CONFIG,
                   "%s already holds results (%s): pass --overwrite or --resume, or choose "
                   "another --out",
                   folder->path.text, found);
}

static bl_status remove_result(const char *folder, int place, bl_error *err)
{
    const char *name = results[place].name, *only_with = results[place].only_with;
    if (only_with && !bl_path_exists(bl_path_in(folder, only_with).text))
        return BL_OK;
    const bl_path path = bl_path_in(folder, name);
    return strcmp(name, "figures") == 0 ? bl_figures_remove(path.text, err)
                                        : bl_remove_tree(path.text, err);
}

bl_status bl_folder_clear(const bl_folder *folder, bl_error *err)
{
    const char *path = folder->path.text, *found = first_result(path);
    if (found && !bl_summary_is_ours(path))
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s is not a results folder, and its %s would be lost: choose another --out",
                       path, found);
    for (int i = 0; found && i < RESULTS; i++)
        BL_TRY(remove_result(path, i, err));
    return BL_OK;
}

void bl_folder_release(bl_folder *folder)
{
    unlink(bl_path_in(folder->path.text, LOCK).text);
    close(folder->lock);
    if (folder->made)
        rmdir(folder->path.text);
}
