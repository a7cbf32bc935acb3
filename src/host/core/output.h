/* Files that appear whole or not at all. Every failure is BL_ERR_IO, and names the file. */
#pragma once

#include "core/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX];
} bl_path;

/* "folder/name". One that is too long for the system fails when it is used. */
bl_path bl_path_in(const char *folder, const char *name);
bool bl_path_exists(const char *path);

/* How a file is kept whole through a loss of power. */
typedef enum {
    BL_CARE_WAIT,  /* committing it waits for the disk */
    BL_CARE_DEFER, /* it keeps its partial name until bl_sync_disk and bl_output_settle */
    BL_CARE_NONE   /* it is not, since it can be made again */
} bl_care;

/* Write to `file` without checking each call: bl_output_commit reports any failure. */
typedef struct {
    FILE *file;
    bl_path path, partial;
    bl_care care; /* BL_CARE_WAIT when it is opened */
} bl_output;

bl_status bl_output_open(bl_output *output, const char *folder, const char *name, bl_error *err);
/* Goes on with a file that was cut short, or with a copy of the finished one, from its first
 * `length` bytes. They can also be read. Fails with BL_ERR_DATA if there are not that many. */
bl_status bl_output_reopen(bl_output *output, const char *folder, const char *name, long length,
                           bl_error *err);
/* Puts all that was written so far on the disk, still under the partial name. */
bl_status bl_output_sync(bl_output *output, bl_error *err);
/* Closes the file and gives it its name. On failure an earlier file of that name stays whole. */
bl_status bl_output_commit(bl_output *output, bl_error *err);
/* Closes and removes the file, unless it has been committed. */
void bl_output_abandon(bl_output *output);

/* Waits for all files on the folder's disk, which costs far less than waiting for each of many. */
bl_status bl_sync_disk(const char *folder, bl_error *err);
/* Gives a deferred file its name. */
bl_status bl_output_settle(const char *folder, const char *name, bl_error *err);

/* Opens, writes and commits. */
bl_status bl_output_write(const char *folder, const char *name, const void *bytes, size_t size,
                          bl_error *err);

/* Makes the folder and those above it, where they are missing. */
bl_status bl_make_folder(const char *path, bl_error *err);
/* Removes a file, or a folder and all in it, if it is there. Links are not followed. */
bl_status bl_remove_tree(const char *path, bl_error *err);
