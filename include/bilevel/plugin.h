/* Problems and solvers of your own. A file that uses only this header needs no library to link.
 *
 * A callback returns BL_OK, or words a failure in its `err`, which is never NULL. BL_ERR_CONFIG
 * from an `open` refuses that run, and BL_ERR_NUMERIC from a solver's `step` marks it as failed.
 * Any other failure ends the study. */
#ifndef BILEVEL_PLUGIN_H
#define BILEVEL_PLUGIN_H

#include <bilevel/status.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Options */

typedef enum { BL_USER_REAL, BL_USER_INT, BL_USER_FLAG, BL_USER_TEXT, BL_USER_PATH } bl_user_type;

/** An option that configs can set and sweep. */
typedef struct {
    const char *name; /**< NULL ends a table */
    bl_user_type type;
    const char *preset; /**< the default, as a config would write it; NULL: unset */
    const char *help;
    double min, max; /**< of a number; both 0: any */
} bl_user_option;

/** The member that the option's type names. An unset one is NAN, -1, false or NULL. */
typedef union {
    double real;
    int64_t whole;
    bool flag;
    const char *text; /**< a path is absolute */
} bl_user_value;

/* Problems: minimize f(x, y) over x, where y minimizes g(x, y). With many agents, f and g are the
 * means of the agents' own. y starts at 0. */

enum { BL_WANT_VALUE = 1, BL_WANT_X = 2, BL_WANT_Y = 4 };

/** One call of a problem. The arrays hold a row for each of its agents, and last for the call. */
typedef struct {
    int64_t agent, agents; /**< the first agent, and how many: 1 unless the problem is `batched` */
    const double *x, *y;
    const double *v; /**< shaped like y, for `second` */
    /** Never NULL. Those that `wanted` names start as zeros, and the others are ignored. */
    double *value, *out_x, *out_y;
    int wanted;
    /** Only if the problem is `in_place`: the arrays are on the GPU; all but `value` hold floats.
     */
    bool on_gpu, floats;
} bl_query;

typedef bl_status bl_answer(void *self, const bl_query *query, bl_error *err);

/** The problem of one run. The library owns it, and `open_problem` fills in the second part. */
typedef struct {
    void *context;                /**< the plug-in's */
    const bl_user_value *options; /**< in the order of its table; they last until `close` */
    int64_t agents;               /**< in the network */
    uint64_t seed;                /**< for drawing data */

    void *self; /**< handed to the callbacks */
    int64_t x_length, y_length;
    bl_answer *upper, *lower; /**< the value of f, or of g, and its gradients in x and y */

    /* The rest is optional. */

    /** The gradients of (the y-gradient of g) . v: `cross` in x, and `hvp` in y. Without it they
     * are central differences of `lower`. */
    bl_answer *second;
    const double *x0;  /**< the first x, which is copied; NULL: zeros */
    int64_t y_columns; /**< y.npy is then a matrix of this width */
    /** Writes a value for each name in `metrics`, which ends with NULL and lasts until `close`.
     * x and y are the means over the agents, as doubles on the host. */
    bl_status (*measure)(void *self, const double *x, const double *y, double *values, bl_error *);
    const char *const *metrics;
    void (*close)(void *self); /**< called once if it is set, even if `open_problem` failed */
    uint64_t digest;           /**< of the data: a checkpoint made with another is refused */

    bool batched; /**< a query covers all the agents of this process */
    /** Queries are batched and hold the run's own arrays, on its device and in its precision. The
     * device is idle at the call, and the callback's work on it must be done at the return. */
    bool in_place;
} bl_user_problem;

/* Solvers */

/** What a solver promises, which decides the certificates of the hard instances that bind it. */
typedef enum {
    BL_PROMISES_NOTHING,
    BL_PROMISES_DETERMINISM,
    BL_PROMISES_ZEROS, /**< it leaves an entry 0 until some answer is not 0 there */
    BL_PROMISES_SPAN   /**< it stays in the span of the answers */
} bl_promise;

/** What theory knows of a problem. NAN where it knows nothing. */
typedef struct {
    double mu_y, l_yy;        /**< the extreme eigenvalues of the y-Hessian of g */
    double l_f;               /**< smoothness of f */
    double mu_upper, l_upper; /**< strong convexity and smoothness of F(x) = f(x, y*(x)) */
    double penalty;           /**< a penalty whose bias is below the problem's tolerance */
} bl_theory;

typedef struct bl_user_solver bl_user_solver;

/** What a solver can call. Arrays are the caller's, on the host, with `rows` rows. An output may be
 * NULL, or one of the inputs. With one row, oracles give the mean over the agents.
 *
 * These return nothing. The first fault is kept in `status`, later calls do nothing, and the run
 * fails with it when the callback returns. */
typedef struct {
    /* For `open_solver`. The memory is zeroed, lasts as long as the run, and is in checkpoints:
     * on resuming it is overwritten before the first step. NULL after a fault. */

    /** State under a name of letters, digits and underscores. */
    double *(*keep)(bl_user_solver *, const char *name, int64_t count);
    /** A number that goes into the trace under that name. */
    double *(*publish)(bl_user_solver *, const char *name);

    /* For `step`. */

    /** The value and the gradients of `f` times the upper loss plus `g` times the lower. One call.
     */
    void (*gradient)(bl_user_solver *, double f, double g, const double *x, const double *y,
                     double *value, double *out_x, double *out_y);
    /** The gradients of (the y-gradient of g) . v. One call. */
    void (*second)(bl_user_solver *, const double *x, const double *y, const double *v,
                   double *cross, double *hvp);
    /** dx = fx - cross, dy = gy and dv = hvp - fy. Two calls, or one for dy alone. */
    void (*directions)(bl_user_solver *, const double *x, const double *y, const double *v,
                       double *dx, double *dy, double *dv);
    /** Multiplies the agents' rows by the mixing matrix, in place. Charges `length` floats. */
    void (*gossip)(bl_user_solver *, double *values, int64_t length);
    /** Draws another batch. Each step starts with a fresh one. */
    void (*resample)(bl_user_solver *);
} bl_solver_calls;

/** The solver of one run. The library owns it, and `open_solver` fills in the second part. */
struct bl_user_solver {
    void *context;                /**< the plug-in's */
    const bl_user_value *options; /**< in the order of its table; they last until `close` */
    const bl_solver_calls *calls;
    const bl_theory *theory;
    uint64_t seed;
    int64_t rows; /**< 1, or the agents held if the plug-in is `decentralized` */
    int64_t x_length, y_length;
    double *x, *y; /**< the iterate, which steps change and checkpoints hold */
    int64_t steps; /**< taken before this one */
    bl_status status;

    void *self;
    bl_status (*step)(bl_user_solver *, bl_error *); /**< one outer step or round */

    /* The rest is optional. */

    void (*close)(void *self); /**< called once if it is set, even if `open_solver` failed */
    int64_t batch;             /**< the oracles see so many samples; 0: all */
    bl_promise promise;
    bool converged; /**< a step sets it to end the run */
};

/* Plug-ins */

/** A problem or a solver: exactly one `open` is set. A shared object exports it as
 * `bilevel_problem` or `bilevel_solver`, or under the name that a config gives after a colon. */
typedef struct {
    int version;      /**< BL_API_VERSION */
    const char *name; /**< up to 40 letters, digits and _ + - */
    const char *help;
    const bl_user_option *options; /**< may be NULL */
    bl_status (*open_problem)(bl_user_problem *, bl_error *);
    bl_status (*open_solver)(bl_user_solver *, bl_error *);
    void *context;
    bool decentralized; /**< the solver keeps a row per agent, and may gossip */
    bool single;        /**< the problem's runs default to single precision */
    /** Runs may go side by side, each on its own thread. Otherwise every callback comes from the
     * thread that called the library. */
    bool concurrent;
    /** A decentralized solver whose agents MPI ranks may share. Each row then depends on itself and
     * on gossips alone, and all that it keeps is a row per agent. `rows` counts one rank's agents.
     * A published number is a mean over them, and the run converges when all ranks say so. */
    bool local;
    uint32_t digest;        /**< of a solver's code: a checkpoint made with another is refused */
    uint32_t digest_method; /**< digests are compared only if this is the same */
} bl_plugin;

extern BL_API const bl_plugin bilevel_problem;
extern BL_API const bl_plugin bilevel_solver;

/** Finds the plug-in `name` in a script, for programs that hold an interpreter. The plug-in must
 * outlive the study. */
typedef bl_status bl_script_loader(void *context, const char *path, const char *name,
                                   const bl_plugin **out, bl_error *err);

#ifdef __cplusplus
}
#endif

#endif
