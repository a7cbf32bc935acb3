/* A results folder, which one process holds at a time. */
#pragma once

#include "core/output.h"

typedef enum { BL_FOLDER_NEW, BL_FOLDER_OVERWRITE, BL_FOLDER_RESUME } bl_folder_mode;

typedef struct {
    const char *path; /* NULL: a new folder results/STEM, or the latest such on resuming */
    const char *stem;
    bl_folder_mode mode;
} bl_folder_request;

typedef struct {
    bl_path path;
    int lock;
    bool made;
} bl_folder;

/* Makes and locks the folder, and changes nothing in it. BL_FOLDER_NEW refuses one that holds
 * results. After a success the caller must release it. */
bl_status bl_folder_claim(bl_folder *folder, bl_folder_request request, bl_error *err);

/* Removes earlier results and nothing else. Refuses files of the same names that are not ours. */
bl_status bl_folder_clear(const bl_folder *folder, bl_error *err);

/* Unlocks the folder, and removes it if it was made for nothing. */
void bl_folder_release(bl_folder *folder);
