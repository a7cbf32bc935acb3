/* The solvers that are presets of the two-loop method, and their options. */
#include "solvers/two_loop/loop.h"

#define OPTION(...) BL_OPTION(bl_loop_options, __VA_ARGS__)
#define MOMENTUM_RANGE    \
    {                     \
        0, 1, false, true \
    }

static const bl_option lower[] = {
    {OPTION(inner_step, REAL, NULL, "step size on the lower level"), .range = BL_ABOVE(0)},
    {OPTION(warmup_steps, INT, "0", "untimed gradient steps on g before the first outer step"),
     .range = BL_AT_LEAST(0)},
    {0}};

static const bl_option inner[] = {
    {OPTION(inner_steps, INT, NULL, "lower-level steps in each outer step"),
     .range = BL_AT_LEAST(1)},
    {0}};

static const bl_option inner_momentum[] = {
    {OPTION(inner_momentum, REAL, NULL, "momentum of the lower-level steps"),
     .range = MOMENTUM_RANGE},
    {0}};

static const bl_option outer[] = {
    {OPTION(outer_step, REAL, NULL, "step size on x"), .range = BL_ABOVE(0)}, {0}};

static const bl_option restarted[] = {
    {OPTION(outer_momentum, REAL, NULL, "momentum of x, or the rule for a convex F"),
     .range = MOMENTUM_RANGE, .choices = "convex|strongly-convex"},
    {OPTION(restart_radius, REAL, NULL, "how far x may travel before its momentum is dropped"),
     .range = BL_ABOVE(0)},
    {OPTION(perturbation, REAL, "0", "radius of the random shift at a restart where h is small"),
     .range = BL_AT_LEAST(0)},
    {OPTION(epoch_steps, INT, "0", "converge after so many steps without a restart; 0: never"),
     .range = BL_AT_LEAST(0)},
    {0}};

static const bl_option penalty[] = {
    {OPTION(penalty, REAL, NULL, "weight of g against f; the bias falls as its inverse"),
     .range = BL_ABOVE(0)},
    {OPTION(inner_start, CHOICE, "own", "whether z starts each solve from itself or from y"),
     .choices = "own|shared"},
    {0}};

static const bl_option linear[] = {
    {OPTION(linear_steps, INT, NULL, "steps of the linear solve for v"), .range = BL_AT_LEAST(1)},
    {OPTION(linear_solver, CHOICE, NULL, "method for v; auto: neumann with a batch, else cg"),
     .choices = "cg|neumann"},
    {OPTION(linear_start, CHOICE, "zero", "whether v starts from 0 or from the last step's"),
     .choices = "zero|warm"},
    {0}};

static const bl_option series[] = {
    {OPTION(linear_steps, INT, NULL, "terms of the Neumann series, of which one is drawn"),
     .range = BL_AT_LEAST(1)},
    {0}};

static const bl_option batch[] = {
    {OPTION(batch, INT, NULL, "samples in each oracle call; 0: all"), .range = BL_AT_LEAST(0)},
    {0}};

static const bl_option decay[] = {
    {OPTION(decay_steps, INT, "100", "step sizes follow powers of 1 + step / decay_steps"),
     .range = BL_AT_LEAST(1)},
    {0}};

static bool perturbs(const void *options)
{
    return ((const bl_loop_options *)options)->perturbation > 0;
}

#define METHOD(kind, ...) (&(const bl_method){.estimate = BL_ESTIMATE_##kind, __VA_ARGS__})

#define PRESET(id, name_text, help_text, method, defaults, ...)        \
    static const bl_solver_type id = {                                 \
        .name = (name_text),                                           \
        .help = (help_text),                                           \
        .options = {sizeof(bl_loop_options), {__VA_ARGS__}, defaults}, \
        .preset = (method),                                            \
        .entrywise = perturbs,                                         \
        .create = bl_loop_create,                                      \
        .warm_up = bl_loop_warm_up,                                    \
        .advance = bl_loop_advance,                                    \
        .measure = bl_loop_measure};                                   \
    BL_REGISTER_SOLVER(id)

PRESET(lower_only, "lower-only", "gradient descent on the lower level, with x fixed",
       METHOD(NONE, ), NULL, inner, lower);

PRESET(f2ba, "f2ba", "penalty method that needs only gradients", METHOD(PENALTY, ), NULL, outer,
       inner, lower, penalty);
PRESET(f2ba_plus, "f2ba+", "f2ba with accelerated inner solves",
       METHOD(PENALTY, .inner_momentum = true), NULL, outer, inner, lower, inner_momentum, penalty);
PRESET(accf2ba, "accf2ba", "f2ba with restarted momentum on x",
       METHOD(PENALTY, .outer_momentum = true), NULL, outer, restarted, inner, lower, penalty);
PRESET(accf2ba_plus, "accf2ba+", "f2ba with momentum on both levels",
       METHOD(PENALTY, .inner_momentum = true, .outer_momentum = true), NULL, outer, restarted,
       inner, lower, inner_momentum, penalty);

PRESET(aid, "aid", "approximate implicit differentiation", METHOD(IMPLICIT, ), NULL, outer, inner,
       lower, linear);
PRESET(itd, "itd", "differentiation through the inner steps", METHOD(UNROLLED, ), NULL, outer,
       inner, lower);
PRESET(ba, "ba", "implicit differentiation with the linear system solved to rounding",
       METHOD(IMPLICIT, .exact_v = true), NULL, outer, inner, lower);
PRESET(amigo, "amigo", "implicit differentiation with warm starts, and batches if asked",
       METHOD(IMPLICIT, ), "{linear_start: warm, batch: 0}", outer, inner, lower, linear, batch);
PRESET(rahgd, "rahgd", "implicit differentiation with momentum on both levels",
       METHOD(IMPLICIT, .inner_momentum = true, .outer_momentum = true), "{linear_start: warm}",
       outer, restarted, inner, lower, inner_momentum, linear);

PRESET(f2bsa, "f2bsa", "f2ba on batches", METHOD(PENALTY, .sampled = true), NULL, outer, inner,
       lower, penalty, batch);
PRESET(f2sa, "f2sa", "f2ba on batches, with a rising penalty and shrinking steps",
       METHOD(PENALTY, .sampled = true, .schedule = {-5.0 / 7, -4.0 / 7, 1.0 / 7}), NULL, outer,
       inner, lower, penalty, batch, decay);
PRESET(stocbio, "stocbio", "implicit differentiation on batches, by a Neumann series",
       METHOD(IMPLICIT, .sampled = true), NULL, outer, inner, lower, linear, batch);
PRESET(bsa, "bsa", "a Neumann series of random length on batches, with shrinking steps",
       METHOD(IMPLICIT, .sampled = true, .random_length = true, .schedule = {-0.5, -0.5}), NULL,
       outer, inner, lower, series, batch, decay);
PRESET(ttsa, "ttsa", "bsa with one inner step, and two time scales",
       METHOD(IMPLICIT, .sampled = true, .one_step = true, .random_length = true,
              .schedule = {-0.6, -0.4}),
       NULL, outer, lower, series, batch, decay);
PRESET(saba, "saba", "single loop over fixed blocks of rows, with SAGA's variance reduction",
       METHOD(TABLED, .sampled = true, .one_step = true), NULL, outer, lower, batch);
