/* The bytes of a file, a folder or an archive: plain, gzip, bzip2, xz, zstd, tar or zip. */
#pragma once

#include "core/pool.h"

typedef struct {
    char *data; /* followed by a NUL */
    int64_t size;
} bl_bytes;

/* A plain or compressed file, or the only member of an archive. The bytes live in `pool`. */
bl_status bl_file_read(bl_pool *pool, const char *path, bl_bytes *out, bl_error *err);

/* `name` is a path within the archive or folder, or NULL for a file that is no archive. To keep the
 * bytes, which are in the walk's pool, copy `*bytes` and set its `data` to NULL. */
typedef bl_status bl_member_visitor(void *context, const char *name, bl_bytes *bytes,
                                    bl_error *err);

/* Visits each regular file of an archive or folder, in no set order, or else the file itself.
 * Hidden files are passed over. Damage may come to light only after the last visit. */
bl_status bl_file_walk(bl_pool *pool, const char *path, bl_member_visitor *visit, void *context,
                       bl_error *err);
