#include "core/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bl_path joined(const char *first, const char *joint, const char *second)
{
    bl_path path;
    if (snprintf(path.text, sizeof path.text, "%s%s%s", first, joint, second) >= PATH_MAX)
        memset(path.text + PATH_MAX - NAME_MAX - 2, '~', NAME_MAX + 1); /* no name is so long */
    return path;
}

bl_path bl_path_in(const char *folder, const char *name)
{
    const size_t length = strlen(folder);
    return joined(folder, length > 0 && folder[length - 1] == '/' ? "" : "/", name);
}

bool bl_path_exists(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0;
}

static bl_status refuse(const bl_output *output, bl_error *err)
{
    return bl_fail(err, BL_ERR_IO, "cannot write %s: %s", output->path.text, strerror(errno));
}

static void name_output(bl_output *output, const char *folder, const char *name)
{
    output->file = NULL;
    output->care = BL_CARE_WAIT;
    output->path = bl_path_in(folder, name);
    output->partial = joined(output->path.text, ".", "partial");
}

bl_status bl_output_open(bl_output *output, const char *folder, const char *name, bl_error *err)
{
    name_output(output, folder, name);
    output->file = fopen(output->partial.text, "w+be");
    return output->file ? BL_OK : refuse(output, err);
}

static void copy_start(const char *path, FILE *to, long length)
{
    FILE *from = fopen(path, "rbe");
    if (!from)
        return;
    char block[1 << 16];
    for (size_t got; ftell(to) < length && (got = fread(block, 1, sizeof block, from)) > 0;)
        if (fwrite(block, 1, got, to) < got)
            break;
    fclose(from);
}

bl_status bl_output_reopen(bl_output *output, const char *folder, const char *name, long length,
                           bl_error *err)
{
    name_output(output, folder, name);
    struct stat facts;
    const bool usable = stat(output->partial.text, &facts) == 0 && facts.st_size >= length;
    FILE *file = output->file = fopen(output->partial.text, usable ? "r+be" : "w+be");
    if (!file)
        return refuse(output, err);
    if (!usable)
        copy_start(output->path.text, file, length);
    if (fflush(file) != 0 || ferror(file))
        return refuse(output, err);
    if (!usable && ftell(file) < length)
        return bl_fail(err, BL_ERR_DATA, "%s is missing or cut short", output->path.text);
    if (ftruncate(fileno(file), length) != 0 || fseek(file, 0, SEEK_END) != 0)
        return refuse(output, err);
    return BL_OK;
}

bl_status bl_output_sync(bl_output *output, bl_error *err)
{
    if (fflush(output->file) != 0 || ferror(output->file) ||
        (output->care == BL_CARE_WAIT && fdatasync(fileno(output->file)) != 0))
        return refuse(output, err);
    return BL_OK;
}

static bool sync_folder(const char *path, int (*sync)(int))
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    const bool synced = sync(folder) == 0 || errno == EINVAL; /* as on some network disks */
    close(folder);
    return synced;
}

static bool give_name(const bl_output *output)
{
    bl_path path = output->path;
    return rename(output->partial.text, path.text) == 0 &&
           (output->care != BL_CARE_WAIT || sync_folder(dirname(path.text), fsync));
}

bl_status bl_output_commit(bl_output *output, bl_error *err)
{
    bl_status status = bl_output_sync(output, err);
    const bool closed = fclose(output->file) == 0;
    output->file = NULL;
    if (status == BL_OK && !(closed && (output->care == BL_CARE_DEFER || give_name(output))))
        status = refuse(output, err);
    if (status != BL_OK)
        unlink(output->partial.text);
    return status;
}

bl_status bl_sync_disk(const char *folder, bl_error *err)
{
    if (!sync_folder(folder, syncfs))
        return bl_fail(err, BL_ERR_IO, "cannot write in %s: %s", folder, strerror(errno));
    return BL_OK;
}

bl_status bl_output_settle(const char *folder, const char *name, bl_error *err)
{
    bl_output output;
    name_output(&output, folder, name);
    return rename(output.partial.text, output.path.text) == 0 ? BL_OK : refuse(&output, err);
}

void bl_output_abandon(bl_output *output)
{
    if (!output->file)
        return;
    fclose(output->file);
    output->file = NULL;
    unlink(output->partial.text);
}

bl_status bl_output_write(const char *folder, const char *name, const void *bytes, size_t size,
                          bl_error *err)
{
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, name, err));
    fwrite(bytes, 1, size, output.file);
    return bl_output_commit(&output, err);
}

bl_status bl_make_folder(const char *path, bl_error *err)
{
    bl_path above = bl_path_in(path, "");
    for (char *slash = above.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(above.text, 0777);
        *slash = '/';
    }
    const int cause = errno;
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return BL_OK;
    return bl_fail(err, BL_ERR_IO, "cannot make the folder %s: %s", path, strerror(cause));
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

bl_status bl_remove_tree(const char *path, bl_error *err)
{
    if (bl_path_exists(path) && nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        return bl_fail(err, BL_ERR_IO, "cannot remove %s: %s", path, strerror(errno));
    return BL_OK;
}
