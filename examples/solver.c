/* A solver in C: gradient descent on the penalty estimate, with Nesterov's method inside. It takes
 * its steps from what the problem knows of itself.
 *
 *     cc -O2 -shared -fPIC -I../include solver.c -o solver.so -lm
 *     bilevel run solver.yaml
 */
#include <bilevel/plugin.h>

#include <math.h>
#include <stdio.h>

enum { EFFORT };

static const bl_user_option options[] = {
    [EFFORT] = {"effort", BL_USER_REAL, "8", "inner steps, in units of sqrt(kappa)", 1, 1000},
    {0},
};

/* Descends on g + weight * f, from w. `room` holds two vectors like it. */
static void descend(bl_user_solver *s, double weight, double *w, double *room)
{
    const double smoothness = s->theory->l_yy + weight * s->theory->l_f;
    const double root = sqrt(smoothness / s->theory->mu_y), momentum = (root - 1) / (root + 1);
    double *ahead = room, *slope = room + s->y_length;
    for (int64_t i = 0; i < s->y_length; i++)
        ahead[i] = w[i];
    for (int64_t left = (int64_t)ceil(s->options[EFFORT].real * root); left > 0; left--) {
        s->calls->gradient(s, weight, 1, s->x, ahead, NULL, NULL, slope);
        for (int64_t i = 0; i < s->y_length; i++) {
            const double next = ahead[i] - slope[i] / smoothness;
            ahead[i] = next + momentum * (next - w[i]);
            w[i] = next;
        }
    }
}

static bl_status step(bl_user_solver *s, bl_error *err)
{
    (void)err;
    const double penalty = s->theory->penalty;
    double *z = s->self, *room = z + s->y_length, *at_y = room + 2 * s->y_length;
    double *at_z = at_y + s->x_length;
    descend(s, 0, z, room);
    descend(s, 1 / penalty, s->y, room);
    s->calls->gradient(s, 1, penalty, s->x, s->y, NULL, at_y, NULL);
    s->calls->gradient(s, 0, penalty, s->x, z, NULL, at_z, NULL);
    for (int64_t i = 0; i < s->x_length; i++)
        s->x[i] -= (at_y[i] - at_z[i]) / s->theory->l_upper;
    return BL_OK;
}

static bl_status open_solver(bl_user_solver *s, bl_error *err)
{
    const bl_theory *known = s->theory;
    if (isnan(known->mu_y + known->l_yy + known->l_f + known->l_upper + known->penalty)) {
        snprintf(err->message, sizeof err->message, "the problem must know its constants");
        return BL_ERR_CONFIG;
    }
    s->self = s->calls->keep(s, "z_and_room", 3 * s->y_length + 2 * s->x_length);
    s->step = step;
    s->promise = BL_PROMISES_SPAN;
    return BL_OK;
}

const bl_plugin bilevel_solver = {.version = BL_API_VERSION,
                                  .name = "nesterov-penalty",
                                  .help = "the penalty estimate, with accelerated inner solves",
                                  .options = options,
                                  .open_solver = open_solver,
                                  .concurrent = true};
