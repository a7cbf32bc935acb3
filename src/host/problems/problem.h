/* What a problem provides. Solvers reach it through oracles.h, which composes what it leaves out.
 */
#pragma once

#include "core/options.h"
#include "core/registry.h"
#include "data/corpus.h"
#include "network/ranks.h"
#include "plan/metrics.h"

typedef struct bl_problem bl_problem;

typedef struct {
    bl_agents agents;
    bl_ranks *ranks;        /* those that hold the other agents */
    uint64_t seed;          /* draws the data: the section's own seed, or the run's */
    uint64_t sampling_seed; /* draws the batches: the run's */
    /* The solver treats entries of x or y one by one, so equal features must stay apart. */
    bool entrywise;
    bl_data_cache *data;
    const bl_notes *notes;
} bl_problem_context;

typedef enum { BL_SPACE_X, BL_SPACE_Y } bl_space;

/* The gradient of f times the upper loss plus g times the lower. Absent outputs are skipped. */
typedef struct {
    bl_num f, g;
    bl_vec x, y;
    bl_vec out_x, out_y;
    bl_num value;
    bool again; /* it follows the same call at another y, whose work on x alone still holds */
} bl_gradient_call;

/* Which rows the oracles recorded from now on see. All zero: every row. */
typedef struct {
    int64_t batch; /* each agent draws this many training and validation rows, with replacement */
    /* Or: part `block` of `blocks`, weighted so that the mean over the parts is the full oracle. */
    int64_t blocks;
    bl_num block;
} bl_sampling;

/* These record work on problem->plan. Their vectors all have one row per agent held, though inputs
 * may be one repeated row; a problem that `pools` also takes a single row, and then gives the mean
 * over the agents held. Outputs never overlap inputs. Only `gradient` is required. */
typedef struct {
    void (*gradient)(bl_problem *, const bl_gradient_call *);
    /* Stores what `second` and `diagonal` need of at.x and at.y. Only the next such call, or one
     * of `directions`, disturbs it. */
    void (*linearize)(bl_problem *, bl_point at);
    void (*second)(bl_problem *, bl_point at, bl_vec hvp, bl_vec cross);
    /* The diagonal of the y-Hessian of g, or anything positive that is close to it. */
    void (*diagonal)(bl_problem *, bl_point at, bl_vec out);

    /* Fused forms of the calls in oracles.h. Each may decline by returning false. */
    bool (*descend)(bl_problem *, bl_vec x, const bl_lane *lanes, int count, int64_t steps);
    bool (*directions)(bl_problem *, bl_point at, bl_point d, const bl_num norm2[3]);
    bool (*penalty_gradient)(bl_problem *, bl_num penalty, bl_point at, bl_vec z, bl_vec h);

    /* Records a fresh draw for problem->sampling. NULL: the problem cannot be sampled. */
    void (*resample)(bl_problem *);
    /* How many samples a gradient with these weights reads, per agent. */
    double (*samples)(const bl_problem *, bool upper, bool lower);

    /* The rest take single rows, concern all agents together, and are never counted. */

    /* y*(x), F(x) and its gradient in closed form. Absent outputs are skipped. */
    void (*exact)(bl_problem *, bl_vec x, bl_vec y, bl_num value, bl_vec hypergradient);
    /* Publishes the problem's own metrics at at.x and at.y; `upper_loss` if it has a cheap way. */
    void (*measure)(bl_problem *, bl_point at, bl_metrics *);

    /* On the host. Writes the first x in the user's layout, over zeros. */
    void (*start)(const bl_problem *, double *x);
    /* Between the stored layout and the user's. NULL: they are the same. The stored layout keeps
     * dot products, pads with zeros, and is the same on every device. */
    void (*to_user)(const bl_problem *, bl_space, const double *stored, double *user);
    void (*from_user)(const bl_problem *, bl_space, const double *user, double *stored);
} bl_problem_ops;

/* What theory knows of a problem. NAN where it knows nothing. */
typedef struct {
    double mu_y, l_yy;        /* the extreme eigenvalues of the y-Hessian of g */
    double l_f;               /* smoothness of f */
    double mu_upper, l_upper; /* strong convexity and smoothness of F */
    double rho_upper;         /* smoothness of the Hessian of F */
    double penalty;           /* a penalty whose bias is below `tolerance` */
    double tolerance;         /* the default of run.tolerance */
    double kappa;             /* the condition number realised, for plots */
    double certified_calls;   /* no solver of the kind below reaches `tolerance` in so few */
} bl_constants;

/* The solvers that a certificate binds, from the fewest to the most. A solver states the first
 * kind that it belongs to. */
typedef enum {
    BL_SOLVER_SPAN,            /* stays in the span of the answers */
    BL_SOLVER_ZERO_RESPECTING, /* leaves an entry 0 until some answer is not 0 there */
    BL_SOLVER_DETERMINISTIC,
    BL_SOLVER_ANY
} bl_solver_kind;

struct bl_problem {
    const struct bl_problem_type *type;
    bl_problem_context context;
    bl_pool pool; /* host memory that lasts as long as the problem */

    /* Set by `load`. */
    const bl_problem_ops *ops;
    void *self;
    int64_t x_length, y_length; /* as stored */
    int64_t user_x_length;      /* 0: x_length */
    int64_t user_y_shape[2];    /* rows and columns; no columns: a vector; all 0: y_length */
    bool pools;
    bool pools_all;  /* it pools over the agents of other ranks too */
    double work;     /* rough operations in one gradient of all agents, for choosing a device */
    double x_stride; /* a move of x that changes g's curvature by a few percent; 0: unknown */
    bl_constants constants;
    bl_solver_kind certified_kind; /* the widest kind that constants.certified_calls binds */
    uint64_t data_digest;          /* changes when data read from files does */

    /* Set before `open`. */
    bl_plan *plan;

    /* Set while a decentralized solver records. It tells a lone agent's row from the mean. */
    bool per_agent;

    /* Kept by oracles.c. */
    bl_sampling sampling;
    struct bl_oracle_space *space;
};

typedef struct bl_problem_type {
    const char *name, *help;
    bl_option_set options;
    bl_precision precision; /* the default */
    bool one_agent;         /* it cannot be split over a network */
    /* Checks the options, which outlive the problem, and finds the sizes. No device yet. */
    bl_status (*load)(bl_problem *, const void *options, bl_error *);
    /* Puts the data on problem->plan. */
    bl_status (*open)(bl_problem *, bl_error *);
    /* Releases what is not in the pool or the plan. May be NULL. */
    void (*close)(bl_problem *);
} bl_problem_type;

#define BL_REGISTER_PROBLEM(entry) BL_REGISTER(bl_problems, bl_problem_type, entry)

/* Every registered problem, in no set order. */
const bl_problem_type *const *bl_problem_types(int64_t *count);

/* On failure `*out` is NULL. */
bl_status bl_problem_load(const bl_problem_type *type, const void *options,
                          const bl_problem_context *context, bl_problem **out, bl_error *err);
bl_status bl_problem_open(bl_problem *problem, bl_plan *plan, bl_error *err);
void bl_problem_free(bl_problem *problem);

/* Whether an oracle on this vector is the mean over the agents, and not each one's own. */
static inline bool bl_asks_for_mean(const bl_problem *problem, bl_vec vec)
{
    return vec.rows == 1 && !(problem->per_agent && problem->context.agents.count == 1);
}

/* Records the mean over all agents of a number with a row per agent held, or of their mean. */
bl_num bl_problem_mean(bl_problem *problem, bl_num num);

/* A zero vector of the problem's stored length. */
bl_vec bl_problem_vector(bl_problem *problem, bl_space space, int64_t rows);
/* An x whose rows all hold the start. */
bl_vec bl_problem_start(bl_problem *problem, int64_t rows);

/* Transfers in the user's layout, a row after the other. */
int64_t bl_user_length(const bl_problem *problem, bl_space space);
bl_status bl_problem_read(bl_problem *problem, bl_space space, bl_vec vec, double *user,
                          bl_error *err);
void bl_problem_write(bl_problem *problem, bl_space space, bl_vec vec, const double *user);
