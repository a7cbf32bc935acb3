#include "data/file.h"

#include "data/growth.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fts.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16 };

/* libarchive ignores gzip's checksum, so zlib goes first. It passes other files through. */
typedef struct {
    const char *path;
    gzFile gzip;
    struct archive *archive;
    char *block;
    int64_t size; /* on the disk */
} source;

typedef struct {
    bl_pool *pool;
    bl_member_visitor *visit;
    void *context;
    bl_bytes bytes;
    int64_t capacity;
} walk;

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    source *in = context;
    const int count = gzread(in->gzip, in->block, BLOCK_BYTES);
    int code;
    gzerror(in->gzip, &code);
    if (count < 0 || code != Z_OK) {
        const char *cause = code == Z_BUF_ERROR ? "it ends too early" : "its gzip data is wrong";
        archive_set_error(archive, EIO, "%s", code == Z_ERRNO ? strerror(errno) : cause);
        return -1;
    }
    *block = in->block;
    return count;
}

static bl_status fail_damaged(const source *in, bl_error *err)
{
    const char *cause = archive_error_string(in->archive);
    return bl_fail(err, BL_ERR_DATA, "%s is damaged or cut off: %s", in->path,
                   cause ? cause : "it ends too early");
}

static bl_status read_member(walk *w, const source *in, bl_error *err)
{
    if (!w->bytes.data)
        w->capacity = 0;
    w->bytes.size = 0;
    for (;;) {
        if (w->capacity - w->bytes.size <= BLOCK_BYTES) {
            const bool whole = archive_format(in->archive) == ARCHIVE_FORMAT_RAW;
            w->capacity +=
                BLOCK_BYTES + 1 + (whole && w->capacity < in->size ? in->size : w->capacity / 2);
            char *grown = bl_pool_resize(w->pool, w->bytes.data, w->capacity, 1);
            if (!grown)
                return bl_pool_fail(w->pool, in->path, err);
            bl_ask_huge_pages(grown, (size_t)w->capacity);
            w->bytes.data = grown;
        }
        char *end = w->bytes.data + w->bytes.size;
        const la_ssize_t count = archive_read_data(in->archive, end, BLOCK_BYTES);
        if (count < 0)
            return fail_damaged(in, err);
        if (count == 0) {
            *end = '\0';
            return BL_OK;
        }
        w->bytes.size += count;
    }
}

/* Such as .DS_Store, .git/config and the ._ twins that macOS packs. */
static bool is_hidden(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '.' && (at == name || at[-1] == '/') && at[1] != '/' && at[1] != '.')
            return true;
    return false;
}

/* libarchive finds no member in an empty file, which in a folder is a document all the same. */
static bl_status visit_empty(walk *w, const char *name, bl_error *err)
{
    bl_bytes none = {BL_NEW(w->pool, char, 1), 0};
    return none.data ? w->visit(w->context, name, &none, err) : bl_pool_fail(w->pool, name, err);
}

/* `own_name` is given to the visitor for a file that is no archive. */
static bl_status visit_members(walk *w, source *in, const char *own_name, bl_error *err)
{
    if (archive_read_open(in->archive, in, NULL, read_block, NULL) != ARCHIVE_OK)
        return fail_damaged(in, err);
    struct archive_entry *entry;
    int status;
    /* A warning here is about a name that the locale cannot spell. */
    while ((status = archive_read_next_header(in->archive, &entry)) != ARCHIVE_EOF) {
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return fail_damaged(in, err);
        const char *name = archive_entry_pathname(entry);
        if (archive_format(in->archive) == ARCHIVE_FORMAT_RAW)
            name = own_name;
        else if (archive_entry_filetype(entry) != AE_IFREG || (name && is_hidden(name)))
            continue;
        BL_TRY(read_member(w, in, err));
        BL_TRY(w->visit(w->context, name, &w->bytes, err));
    }
    if (own_name && archive_format(in->archive) == ARCHIVE_FORMAT_EMPTY)
        BL_TRY(visit_empty(w, own_name, err));
    /* A tar archive ends before its file does, and the checksum comes last. */
    const void *block;
    la_ssize_t count;
    do
        count = read_block(in->archive, in, &block);
    while (count > 0);
    return count < 0 ? fail_damaged(in, err) : BL_OK;
}

static bl_status walk_file(walk *w, const char *path, const char *own_name, bl_error *err)
{
    struct stat about;
    source in = {.path = path,
                 .size = stat(path, &about) == 0 ? about.st_size : 0,
                 .gzip = gzopen(path, "rbe")};
    if (!in.gzip)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path, strerror(errno));
    in.block = BL_NEW(w->pool, char, BLOCK_BYTES);
    in.archive = archive_read_new();
    bl_status status;
    if (in.block && in.archive) {
        archive_read_support_filter_bzip2(in.archive);
        archive_read_support_filter_xz(in.archive);
        archive_read_support_filter_zstd(in.archive);
        archive_read_support_format_tar(in.archive);
        archive_read_support_format_zip_streamable(in.archive);
        archive_read_support_format_empty(in.archive);
        archive_read_support_format_raw(in.archive);
        status = visit_members(w, &in, own_name, err);
    } else {
        status = bl_fail(err, BL_ERR_MEMORY, "no memory to read %s", path);
    }
    archive_read_free(in.archive);
    bl_pool_drop(w->pool, in.block);
    gzclose(in.gzip);
    return status;
}

static bl_status walk_folder(walk *w, const char *path, bl_error *err)
{
    char *const roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return bl_fail(err, BL_ERR_DATA, "cannot open %s: %s", path, strerror(errno));
    bl_status status = BL_OK;
    for (FTSENT *entry; status == BL_OK && (entry = fts_read(tree));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_F) {
            const char *name = entry->fts_path + strlen(path);
            status = walk_file(w, entry->fts_path, name + (*name == '/'), err);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                   entry->fts_info == FTS_NS) {
            status = bl_fail(err, BL_ERR_DATA, "cannot read %s: %s", entry->fts_path,
                             strerror(entry->fts_errno));
        }
    }
    fts_close(tree);
    return status;
}

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bl_status bl_file_walk(bl_pool *pool, const char *path, bl_member_visitor *visit, void *context,
                       bl_error *err)
{
    walk w = {.pool = pool, .visit = visit, .context = context};
    const bl_status status =
        is_folder(path) ? walk_folder(&w, path, err) : walk_file(&w, path, NULL, err);
    bl_pool_drop(pool, w.bytes.data);
    return status;
}

typedef struct {
    const char *path;
    bl_bytes bytes;
} only_member;

static bl_status keep_only_member(void *context, const char *name, bl_bytes *bytes, bl_error *err)
{
    only_member *only = context;
    if (only->bytes.data)
        return bl_fail(err, BL_ERR_DATA, "%s holds several files, such as %s; name one file",
                       only->path, name ? name : "one without a name");
    only->bytes = *bytes;
    bytes->data = NULL;
    return BL_OK;
}

bl_status bl_file_read(bl_pool *pool, const char *path, bl_bytes *out, bl_error *err)
{
    if (is_folder(path))
        return bl_fail(err, BL_ERR_DATA, "%s is a folder, not a file", path);
    only_member only = {.path = path};
    BL_TRY(bl_file_walk(pool, path, keep_only_member, &only, err));
    *out = only.bytes.data ? only.bytes : (bl_bytes){BL_NEW(pool, char, 1), 0};
    return out->data ? BL_OK : bl_pool_fail(pool, path, err);
}
