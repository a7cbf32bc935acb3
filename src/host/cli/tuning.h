/* What tune, clean and predict share. */
#pragma once

#include "cli/cli.h"
#include "data/raw.h"
#include "tuning/fit.h"

bl_status cli_fit_settings(cli_call *call, bl_fit_settings *settings, bl_error *err);

/* Every value of a flag that may be repeated. */
bl_status cli_list(cli_call *call, const char *flag, bl_names *out, bl_error *err);
