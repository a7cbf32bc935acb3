#pragma once

#include "core/error.h"

/* Stores what `url` holds at `path`, whole or not at all, making the folders above it. `sum` is the
 * SHA-256 or MD5 that it must have, in lower-case hexadecimal. */
bl_status bl_download(const char *url, const char *sum, const char *path, bl_error *err);
