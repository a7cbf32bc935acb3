/* Studies through the public interface, and a problem by callbacks. */
#pragma once

#include "support/files.h"

#include <bilevel/bilevel.h>

/* Either may be NULL. The caller frees the study. */
bl_study *test_study(const bl_study_settings *settings, const bl_plugin *plugin);

/* The first run of a config, on the device under test. The caller closes it. */
bl_session *test_session(bl_study *study, const char *format, ...) BL_PRINTF(2, 3);

typedef struct {
    bool second, batched, in_place, fails;
    double fy_slip;
    int open, second_calls;
    bl_plan *copier;
} follow_settings;

/* f = (y - 1 - agent)^2 / 2 and g = (y - x)^2 / 2, from x = 3. */
bl_plugin follow_plugin(follow_settings *settings);
