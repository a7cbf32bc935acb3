/* Reads a summary.json one run at a time, so that the runs are never all in memory as a tree. */
#pragma once

#include "core/error.h"

#include <jansson.h>

/* The record is released when it returns. */
typedef bl_status bl_record_taker(void *context, json_t *record, bl_error *err);

/* Hands each entry of "runs" to `take`, and sets the other members in the object `head`. There,
 * "runs" is the number of entries. */
bl_status bl_document_read(const char *path, json_t *head, bl_record_taker *take, void *context,
                           bl_error *err);
