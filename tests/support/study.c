#include "support/study.h"

bl_study *test_study(const bl_study_settings *settings, const bl_plugin *plugin)
{
    bl_study *study;
    MUST(bl_study_new(settings, &study, &err));
    if (plugin)
        MUST(bl_study_add(study, plugin, &err));
    return study;
}

bl_session *test_session(bl_study *study, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    bl_session *session;
    MUST(bl_study_parse(study, text, &err));
    MUST(
        bl_study_set(study, test_device() == BL_CUDA ? "run.device=cuda" : "run.device=cpu", &err));
    MUST(bl_session_open(study, 0, &session, &err));
    return session;
}

/* Arrays on the GPU are reached by copies, through a plan of the problem's own. */
static double get(const follow_settings *self, const bl_query *query, const void *array,
                  int64_t row)
{
    union {
        float narrow;
        double wide;
    } entry;
    const size_t size = query->floats && array != query->value ? sizeof(float) : sizeof(double);
    if (query->on_gpu)
        MUST(bl_read_array(self->copier, &entry, (const char *)array + row * size, size, &err));
    else
        memcpy(&entry, (const char *)array + row * size, size);
    return size == sizeof(float) ? entry.narrow : entry.wide;
}

/* It adds, so that an output which does not start as 0 shows. */
static void add(const follow_settings *self, const bl_query *query, void *array, int64_t row,
                double value)
{
    const double wide = get(self, query, array, row) + value;
    const float narrow = (float)wide;
    const size_t size = query->floats && array != query->value ? sizeof narrow : sizeof wide;
    const void *entry = size == sizeof narrow ? (const void *)&narrow : &wide;
    if (query->on_gpu)
        bl_upload(self->copier, (char *)array + row * size, entry, size);
    else
        memcpy((char *)array + row * size, entry, size);
}

static bl_status upper(void *self, const bl_query *query, bl_error *err)
{
    const follow_settings *settings = self;
    for (int64_t row = 0; row < query->agents; row++) {
        const double gap = get(self, query, query->y, row) - 1 - (double)(query->agent + row);
        add(self, query, query->value, row, gap * gap / 2);
        add(self, query, query->out_y, row, gap + settings->fy_slip);
    }
    return settings->fails ? bl_fail(err, BL_ERR_CALLBACK, "no luck") : BL_OK;
}

static bl_status lower(void *self, const bl_query *query, bl_error *err)
{
    (void)err;
    for (int64_t row = 0; row < query->agents; row++) {
        const double gap = get(self, query, query->y, row) - get(self, query, query->x, row);
        add(self, query, query->value, row, gap * gap / 2);
        add(self, query, query->out_x, row, -gap);
        add(self, query, query->out_y, row, gap);
    }
    return BL_OK;
}

static bl_status second(void *self, const bl_query *query, bl_error *err)
{
    (void)err;
    ((follow_settings *)self)->second_calls++;
    for (int64_t row = 0; row < query->agents; row++) {
        add(self, query, query->out_x, row, -get(self, query, query->v, row));
        add(self, query, query->out_y, row, get(self, query, query->v, row));
    }
    return BL_OK;
}

static void release(void *self)
{
    follow_settings *settings = self;
    settings->open--;
    bl_plan_free(settings->copier);
}

static bl_status open_follow(bl_user_problem *problem, bl_error *err)
{
    (void)err;
    static const double x0 = 3;
    follow_settings *settings = problem->self = problem->context;
    settings->open++;
    settings->copier = settings->in_place ? test_plan(BL_DOUBLE, 1) : NULL;
    problem->x_length = problem->y_length = 1;
    problem->x0 = &x0;
    problem->upper = upper;
    problem->lower = lower;
    problem->second = settings->second ? second : NULL;
    problem->close = release;
    problem->batched = settings->batched;
    problem->in_place = settings->in_place;
    return BL_OK;
}

bl_plugin follow_plugin(follow_settings *settings)
{
    return (bl_plugin){BL_API_VERSION, "follow", .open_problem = open_follow, .context = settings};
}
