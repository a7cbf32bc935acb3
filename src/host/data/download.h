#pragma once

#include "core/error.h"

/* Stores what `url` holds in `folder`, which need not exist, whole or not at all. `sum` is the
 * SHA-256 or MD5 that it must have, in lower-case hexadecimal. */
bl_status bl_download(const char *url, const char *sum, const char *folder, const char *name,
                      bl_error *err);
