/* The problems chain-ncsc, chain-csc and chain-scsc (arXiv:2511.22331). */
#include "problems/chain/rotated.h"

#define OPTION(...) BL_OPTION(bl_chain_options, __VA_ARGS__)

static const bl_option size_options[] = {
    {OPTION(kappa, REAL, NULL, "the condition number to stay within; 80 unless K is given"),
     .range = BL_ABOVE(0)},
    {OPTION(eps, REAL, NULL, "the gradient norm that is hard to reach; 0.01 unless T is given"),
     .range = BL_ABOVE(0)},
    {OPTION(K, INT, NULL, "entries of y in each link, in place of kappa"), .range = BL_AT_LEAST(2)},
    {OPTION(L1, REAL, "1", "with eps: the smoothness of f and g"), .range = BL_ABOVE(0)},
    {OPTION(ell_f, REAL, "2", "with eps: cf is L1 / ell_f"), .range = BL_ABOVE(0)},
    {OPTION(ell_g, REAL, "5", "kappa is ell_g K^2; with eps, cg is L1 / ell_g"),
     .range = BL_ABOVE(0)},
    {OPTION(beta, REAL, NULL, "with T: the scale of the variables; 1 if unset"),
     .range = BL_ABOVE(0)},
    {OPTION(cf, REAL, NULL, "with T: the scale of f; 1 if unset"), .range = BL_ABOVE(0)},
    {OPTION(cg, REAL, NULL, "with T: the scale of g; 1 if unset"), .range = BL_ABOVE(0)},
    {OPTION(rotate, CHOICE, "none", "hide the coordinates behind dense frames"),
     .choices = "none|random|adversarial"},
    {OPTION(given, NODE, NULL, "with rotate: random, the frames Px, Pz and Pw themselves")},
    {0}};

static const bl_option nonconvex_options[] = {
    {OPTION(T, INT, NULL, "entries of x, in place of eps"), .range = BL_AT_LEAST(3)},
    {OPTION(order, INT, "1", "with eps: how many derivatives of f are Lipschitz"),
     .range = BL_FROM_TO(1, 3)},
    {OPTION(L2, REAL, "1", "with eps: the Lipschitz constant of the second"), .range = BL_ABOVE(0)},
    {OPTION(L3, REAL, "1", "with eps: the Lipschitz constant of the third"), .range = BL_ABOVE(0)},
    {OPTION(Delta, REAL, "1", "with eps: a bound on F(0) - min F"), .range = BL_ABOVE(0)},
    {OPTION(sharp, INT, "0", "with eps: 1 uses the slack that the paper leaves in L2 and L3"),
     .range = BL_FROM_TO(0, 1)},
    {OPTION(nu, REAL, NULL, "with T: the weight of the bumps; 1 if unset"), .range = {0, 1, true}},
    {OPTION(r, REAL, NULL, "with T: the width of the bumps; 1 if unset"), .range = BL_AT_LEAST(1)},
    {0}};

static const bl_option convex_options[] = {
    {OPTION(T, INT, NULL, "entries of x, in place of eps"), .range = BL_AT_LEAST(2)},
    {OPTION(D, REAL, "1", "with eps: the norm of the minimiser"), .range = BL_ABOVE(0)},
    {0}};

static const bl_option strongly_convex_options[] = {
    {OPTION(mu_x, REAL, "0.1", "the strong convexity of F"), .range = BL_ABOVE(0)}, {0}};

static bl_status load(bl_problem *problem, bl_chain_family family, bl_chain_options options,
                      bl_error *err)
{
    if (options.given && options.rotate != BL_ROTATE_RANDOM)
        return bl_node_fail(options.given, err, "given holds frames, so it needs rotate: random");
    if (family != BL_CHAIN_NONCONVEX)
        options.nu = options.r = NAN;
    bl_rotated_chain *self = problem->self = BL_NEW(&problem->pool, bl_rotated_chain, 1);
    if (!self)
        return bl_pool_fail(&problem->pool, "the chain", err);
    bl_chain_instance *instance = &self->plain.instance;
    BL_TRY(bl_chain_design(problem->type->name, family, &options, instance, err));
    self->plain.chain = instance->chain;
    problem->ops = &bl_plain_chain_ops;
    problem->x_length = instance->chain.nodes;
    problem->y_length = instance->chain.slots * BL_CHAIN_STRANDS;
    problem->user_y_shape[0] = instance->levels;
    problem->work = 2 * (double)instance->levels;
    problem->constants = instance->constants;
    problem->certified_kind = BL_SOLVER_ZERO_RESPECTING;
    return options.rotate == BL_ROTATE_NONE ? BL_OK : bl_rotated_chain_load(problem, err);
}

static bl_status open_chain(bl_problem *problem, bl_error *err)
{
    BL_TRY(bl_plain_chain_open(problem, err));
    return problem->ops == &bl_plain_chain_ops ? BL_OK : bl_rotated_chain_open(problem, err);
}

static bl_status load_nonconvex(bl_problem *problem, const void *options, bl_error *err)
{
    return load(problem, BL_CHAIN_NONCONVEX, *(const bl_chain_options *)options, err);
}

static bl_status load_convex(bl_problem *problem, const void *options, bl_error *err)
{
    return load(problem, BL_CHAIN_CONVEX, *(const bl_chain_options *)options, err);
}

static bl_status load_strongly_convex(bl_problem *problem, const void *options, bl_error *err)
{
    return load(problem, BL_CHAIN_STRONGLY_CONVEX, *(const bl_chain_options *)options, err);
}

#define CHAIN .precision = BL_DOUBLE, .one_agent = true, .open = open_chain

static const bl_problem_type chain_ncsc = {
    "chain-ncsc",
    "the hardest nonconvex F, with a certified least number of calls",
    {sizeof(bl_chain_options), {size_options, nonconvex_options}, "{ell_f: 92}"},
    CHAIN,
    .load = load_nonconvex};
BL_REGISTER_PROBLEM(chain_ncsc);

static const bl_problem_type chain_csc = {
    "chain-csc",
    "the hardest convex F, with a certified least number of calls",
    {sizeof(bl_chain_options), {size_options, convex_options}},
    CHAIN,
    .load = load_convex};
BL_REGISTER_PROBLEM(chain_csc);

static const bl_problem_type chain_scsc = {
    "chain-scsc",
    "the hardest strongly convex F, with a certified least number of calls",
    {sizeof(bl_chain_options), {size_options, convex_options, strongly_convex_options}},
    CHAIN,
    .load = load_strongly_convex};
BL_REGISTER_PROBLEM(chain_scsc);
