#include "core/output.h"
#include "experiment/report/escape.h"
#include "experiment/report/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EASELS = 4 };
enum { SVG, PDF, FORMATS };
static const char *const endings[FORMATS] = {"svg", "pdf"};

/* One gnuplot. It does not notice a failed write, so it writes to memory and we save that. */
typedef struct {
    pid_t process;
    int picture, complaints;
    int fault; /* an errno, if it did not start */
} painter;

static painter start_painter(const char *folder, const char *script, const char *format)
{
    painter p = {.picture = memfd_create("picture", MFD_CLOEXEC),
                 .complaints = memfd_create("complaints", MFD_CLOEXEC)};
    if (p.picture < 0 || p.complaints < 0) {
        p.fault = errno;
        return p;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, p.picture, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, p.complaints, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    /* -d keeps the user's own start-up file out. */
    char *const words[] = {"gnuplot", "-d", "-c", (char *)script, (char *)format, NULL};
    p.fault = posix_spawnp(&p.process, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return p;
}

/* Closes the file. NULL if it is empty or cannot be read. */
static char *take_contents(bl_pool *pool, int file, off_t *size)
{
    if (file < 0)
        return NULL;
    *size = lseek(file, 0, SEEK_END);
    char *bytes = *size > 0 ? BL_NEW(pool, char, *size + 1) : NULL;
    const bool whole = bytes && pread(file, bytes, (size_t)*size, 0) == *size;
    close(file);
    return whole ? bytes : NULL;
}

/* The picture, or NULL with `*trouble` set. */
static char *finish_painter(bl_pool *pool, painter p, off_t *size, const char **trouble)
{
    int status = 0;
    while (p.fault == 0 && waitpid(p.process, &status, 0) < 0 && errno == EINTR)
        continue;
    const char *complaints = take_contents(pool, p.complaints, size);
    char *picture = take_contents(pool, p.picture, size);
    if (picture && status == 0)
        return picture;
    *trouble = p.fault == ENOENT ? "it is not installed"
               : p.fault         ? strerror(p.fault)
                                 : bl_label(pool, "%s", complaints ? complaints : "it stopped");
    return NULL;
}

static bl_status write_sources(bl_pool *pool, const bl_figure *figure, const char *folder,
                               bl_error *err)
{
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, bl_label(pool, "%s.dat", figure->name), err));
    output.care = BL_CARE_NONE;
    bl_gnuplot_data(output.file, figure);
    BL_TRY(bl_output_commit(&output, err));
    BL_TRY(bl_output_open(&output, folder, bl_label(pool, "%s.gp", figure->name), err));
    output.care = BL_CARE_NONE;
    bl_gnuplot_script(output.file, pool, figure);
    return bl_output_commit(&output, err);
}

typedef struct {
    bl_figure *figure; /* NULL: the easel is free */
    painter painters[FORMATS];
} easel;

static easel start_figure(bl_pool *pool, bl_figure *figure, const char *folder)
{
    easel e = {figure};
    for (int f = 0; f < FORMATS; f++)
        e.painters[f] = start_painter(folder, bl_label(pool, "%s.gp", figure->name), endings[f]);
    return e;
}

static bl_status finish_figure(bl_pool *pool, const easel *e, const char *folder,
                               const char **trouble, bl_error *err)
{
    bl_figure *figure = e->figure;
    char *pictures[FORMATS];
    off_t sizes[FORMATS];
    for (int f = 0; f < FORMATS; f++)
        pictures[f] = finish_painter(pool, e->painters[f], &sizes[f], trouble);
    for (int f = 0; f < FORMATS; f++) {
        /* A picture from an earlier drawing must not outlive its data. */
        const char *name = bl_label(pool, "%s.%s", figure->name, endings[f]);
        if (pictures[f])
            BL_TRY(bl_output_write(folder, name, pictures[f], (size_t)sizes[f], err));
        else
            unlink(bl_path_in(folder, name).text);
    }
    figure->svg = pictures[SVG];
    bl_pool_drop(pool, pictures[PDF]);
    return BL_OK;
}

/* Several figures at a time. After a failure no more are started, but all are waited for. */
static bl_status paint_all(bl_pool *pool, bl_figure *next, const char *folder, const char **trouble,
                           bl_error *err)
{
    easel easels[EASELS] = {{0}};
    bl_status status = BL_OK;
    for (int turn = 0, busy = 0; busy > 0 || (next && status == BL_OK); turn++) {
        easel *e = &easels[turn % EASELS];
        if (e->figure) {
            const bl_status saved =
                finish_figure(pool, e, folder, trouble, status == BL_OK ? err : NULL);
            status = status == BL_OK ? saved : status;
            e->figure = NULL;
            busy--;
        }
        if (next && status == BL_OK) {
            *e = start_figure(pool, next, folder);
            next = next->next;
            busy++;
        }
    }
    return status;
}

bl_status bl_gnuplot_draw(bl_pool *pool, bl_figure *figures, const char *folder,
                          const bl_notes *notes, bl_error *err)
{
    const char *trouble = NULL;
    if (figures)
        BL_TRY(bl_make_folder(folder, err));
    for (bl_figure *figure = figures; figure; figure = figure->next)
        BL_TRY(write_sources(pool, figure, folder, err));
    BL_TRY(paint_all(pool, figures, folder, &trouble, err));
    if (trouble)
        bl_note(notes, "gnuplot left figures undrawn (%s); `bilevel plot` tries again", trouble);
    return BL_OK;
}
