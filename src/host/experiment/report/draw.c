#include "core/output.h"
#include "experiment/report/escape.h"
#include "experiment/report/gnuplot.h"
#include "experiment/report/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* gnuplot takes longer to start than to draw, so each process draws a batch of figures. */
enum { BATCH = 16 };
enum { SVG, PDF, FORMATS };
static const char *const endings[FORMATS] = {"svg", "pdf"};

/* One gnuplot. It does not notice a failed write, so it writes to memory and we save that. */
typedef struct {
    pid_t process;
    int pictures[BATCH], complaints;
    int fault; /* an errno, if it did not start */
} painter;

typedef struct {
    bl_figure *figures[BATCH];
    int count;
    const char *folder;
} batch;

static int new_memory_file(painter *p)
{
    const int file = memfd_create("gnuplot", MFD_CLOEXEC);
    p->fault = file < 0 ? errno : p->fault;
    return file;
}

static painter start_painter(bl_pool *pool, const batch *b, const char *format)
{
    painter p = {0};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const char *commands = "";
    for (int i = 0; i < b->count; i++) {
        const int picture = p.pictures[i] = new_memory_file(&p);
        posix_spawn_file_actions_adddup2(&actions, picture, picture);
        commands =
            bl_label(pool, "%sset output '/dev/fd/%d'; call '%s.gp' '%s'; unset output; reset; ",
                     commands, picture, b->figures[i]->name, format);
    }
    p.complaints = new_memory_file(&p);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, p.complaints, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, p.complaints, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, b->folder);
    /* -d keeps the user's own start-up file out. */
    char *const words[] = {"gnuplot", "-d", "-e", (char *)commands, NULL};
    if (p.fault == 0)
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

/* Waits for it, and gives what went wrong, or NULL. */
static const char *finish_painter(bl_pool *pool, const painter *p)
{
    int status = 0;
    while (p->fault == 0 && waitpid(p->process, &status, 0) < 0 && errno == EINTR)
        continue;
    off_t size;
    const char *complaints = take_contents(pool, p->complaints, &size);
    if (p->fault)
        return p->fault == ENOENT ? "it is not installed" : strerror(p->fault);
    return status == 0 ? NULL : bl_label(pool, "%s", complaints ? complaints : "it stopped");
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

static bl_status save_picture(const char *folder, const char *name, const char *picture, off_t size,
                              bl_error *err)
{
    /* A picture from an earlier drawing must not outlive its data. */
    if (!picture)
        return bl_remove_tree(bl_path_in(folder, name).text, err);
    bl_output output;
    BL_TRY(bl_output_open(&output, folder, name, err));
    output.care = BL_CARE_NONE;
    fwrite(picture, 1, (size_t)size, output.file);
    return bl_output_commit(&output, err);
}

/* Every painter is waited for and closed, also after a failure. */
static bl_status paint(bl_pool *pool, const batch *b, const char **trouble, bl_error *err)
{
    painter painters[FORMATS];
    for (int f = 0; f < FORMATS; f++)
        painters[f] = start_painter(pool, b, endings[f]);
    bl_status status = BL_OK;
    for (int f = 0; f < FORMATS; f++) {
        const char *fault = finish_painter(pool, &painters[f]);
        *trouble = fault ? fault : *trouble;
        for (int i = 0; i < b->count; i++) {
            off_t size = 0;
            char *picture = take_contents(pool, painters[f].pictures[i], &size);
            const char *name = bl_label(pool, "%s.%s", b->figures[i]->name, endings[f]);
            if (status == BL_OK)
                status = save_picture(b->folder, name, fault ? NULL : picture, size, err);
            if (f == SVG && !fault)
                b->figures[i]->svg = picture;
            else
                bl_pool_drop(pool, picture);
        }
    }
    return status;
}

/* gnuplot stops at its first error, so the figures of such a batch are then drawn one by one. */
static bl_status paint_all(bl_pool *pool, bl_figure *next, const char *folder, const char **trouble,
                           bl_error *err)
{
    while (next) {
        batch b = {.folder = folder};
        for (; next && b.count < BATCH; next = next->next)
            b.figures[b.count++] = next;
        const char *fault = NULL;
        BL_TRY(paint(pool, &b, &fault, err));
        for (int i = 0; fault && i < b.count; i++)
            BL_TRY(paint(pool, &(batch){{b.figures[i]}, 1, folder}, trouble, err));
    }
    return BL_OK;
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

/* A figure is ours if its script says so, under the name that we gave it. */
static bl_status remove_figure(const char *folder, const char *script, bl_error *err)
{
    char name[NAME_MAX + 1] = "";
    FILE *file = fopen(bl_path_in(folder, script).text, "re");
    if (!file)
        return BL_OK;
    const bool ours = fscanf(file, BL_SCRIPT_START "%250s", name) == 1 && strcmp(name, script) == 0;
    fclose(file);
    static const char *const parts[] = {"svg", "pdf", "dat", "gp"};
    for (size_t i = 0; ours && i < sizeof parts / sizeof *parts; i++) {
        snprintf(name, sizeof name, "%.*s.%s", (int)strcspn(script, "."), script, parts[i]);
        BL_TRY(bl_remove_tree(bl_path_in(folder, name).text, err));
    }
    return BL_OK;
}

bl_status bl_figures_remove(const char *folder, bl_error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return BL_OK;
    bl_status status = BL_OK;
    for (const struct dirent *entry; status == BL_OK && (entry = readdir(listing));)
        status = remove_figure(folder, entry->d_name, err);
    closedir(listing);
    rmdir(folder);
    return status;
}
