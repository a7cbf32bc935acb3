/* Steps a built-in solver on a built-in problem, until the hypergradient is small. */
#include <bilevel/bilevel.h>

#include <stdio.h>

static const char config[] = "{problem: quadratic, solver: adasdbo+, network: {agents: 8}}";

static bl_status descend(bl_session *session, bl_error *err)
{
    for (int turn = 0; turn < 100; turn++) {
        const bl_session_state *state;
        if (bl_session_step(session, 100, err) || bl_session_measure(session, true, &state, err))
            return err->status;
        const double norm = bl_session_metric(state, "hypergrad_norm");
        printf("step %lld: hypergradient %.3g\n", (long long)state->step, norm);
        if (norm < 1e-6)
            break;
    }
    return BL_OK;
}

int main(void)
{
    bl_study *study = NULL;
    bl_session *session = NULL;
    bl_error err;
    const bool failed = bl_study_new(NULL, &study, &err) || bl_study_parse(study, config, &err) ||
                        bl_session_open(study, 0, &session, &err) || descend(session, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    bl_session_close(session);
    bl_study_free(study);
    return failed;
}
