#include "plan/metrics.h"

#include <string.h>

void bl_publish(bl_plan *plan, bl_metrics *metrics, const char *name, bl_num value)
{
    int place = 0;
    while (place < metrics->count && strcmp(metrics->names[place], name) != 0)
        place++;
    if (place == BL_METRICS) {
        bl_plan_fail(plan, BL_ERR_CONFIG, "a run can have %d metrics at most", BL_METRICS);
        return;
    }
    metrics->count += place == metrics->count;
    metrics->names[place] = name;
    metrics->values[place] = value;
}
