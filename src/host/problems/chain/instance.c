#include "problems/chain/instance.h"

#include "core/number.h"

#define DEFAULT_KAPPA 80
#define DEFAULT_EPS 0.01

/* The parameters that eps sets, in doubles since T may be past any integer. */
typedef struct {
    double path, nodes, nu, r, beta, cf, cg;
} shape;

double bl_path_response(double path, double k)
{
    const double theta = 2 * asinh(1 / (2 * path));
    return path * cosh((path - k - 0.5) * theta) / sinh(path * theta);
}

/* The rate at which the strongly convex minimiser decays along the chain; 0 if mu_x is. */
static double decay(double mu_x, const shape *s)
{
    return 2 * asinh(sqrt(mu_x / (s->cf * pow(s->path, 3))) / 2);
}

/* The norm of the minimiser in the coordinates u, with its geometric sums in closed form. */
static double minimiser_norm(double nodes, double phi)
{
    if (phi == 0)
        return sqrt(nodes);
    const double far = exp(-(2 * nodes + 1) * phi);
    return sqrt(2 * nodes * far - expm1(-4 * nodes * phi) / expm1(2 * phi)) / (1 + far);
}

static void shape_nonconvex(const bl_chain_options *o, double eps, shape *s)
{
    const double x = 4 * eps / (s->cf * pow(s->path, 1.5));
    const double m2 = o->L2 / (315 * s->cf) * (o->sharp ? pow(s->path, 1.5) : 1);
    const double m3 = o->L3 / (960 * s->cf) * (o->sharp ? s->path * s->path : 1);
    if (o->order == 2)
        s->nu = fmin(1, pow(x * m2, 4.0 / 7));
    if (o->order == 3) {
        s->nu = fmin(1, pow(x * x * fmin(m2 * m2, m3), 2.0 / 5));
        s->r = 1 / sqrt(s->nu);
    }
    s->beta = x / pow(s->nu, 0.75);
    s->nodes =
        bl_whole((o->Delta / (s->cf * s->beta * s->beta) - sqrt(s->nu) / 2) / (10 * s->nu)) + 1;
}

static double or_one(double value)
{
    return isnan(value) ? 1 : value;
}

static shape shape_of(const bl_chain_instance *instance, double kappa, double eps)
{
    const bl_chain_options *o = &instance->options;
    const double path = bl_whole(sqrt(kappa / o->ell_g));
    if (isnan(eps))
        return (shape){path,          (double)o->T, or_one(o->nu), or_one(o->r), or_one(o->beta),
                       or_one(o->cf), or_one(o->cg)};
    shape s = {.path = path, .nu = 1, .r = 1, .cf = o->L1 / o->ell_f, .cg = o->L1 / o->ell_g};
    if (instance->family == BL_CHAIN_NONCONVEX) {
        shape_nonconvex(o, eps, &s);
        return s;
    }
    const double phi = decay(o->mu_x, &s);
    s.nodes = instance->family == BL_CHAIN_CONVEX ? bl_whole(sqrt(s.cf * pow(path, 3) * o->D / eps))
                                                  : 2 * bl_whole(log(o->mu_x * o->D / eps) / phi);
    s.beta = pow(path, 1.5) * o->D / minimiser_norm(s.nodes, phi);
    return s;
}

static double length_of(const void *context, double kappa, double eps)
{
    const bl_chain_instance *instance = context;
    const shape s = shape_of(instance, kappa, eps);
    const bool too_short = s.nodes < (instance->family == BL_CHAIN_NONCONVEX ? 3 : 2);
    return too_short ? 0 : BL_CHAIN_STRANDS * ceil(s.nodes / BL_CHAIN_STRANDS) * (s.path + 1);
}

/* sinh(t) - t, without the cancellation. */
static double sinh_excess(double t)
{
    if (t > 1)
        return sinh(t) - t;
    double sum = 0;
    for (int n = 19; n >= 3; n -= 2)
        sum = t * t / (n * (n - 1)) * (1 + sum);
    return t * sum;
}

/* The least gradient of a convex chain, in units, while only `reach` entries of x are not 0:
 * sinh(phi) over the norm of sinh(j phi) for j up to reach + 1. */
static double convex_floor(int64_t reach, double phi)
{
    const double n = (double)reach + 1, odd = 2 * n + 1;
    if (phi == 0)
        return 1 / sqrt(n * (n + 1) * odd / 6);
    const double log_sum =
        odd * phi > 600 ? odd * phi - M_LN2 : log(sinh_excess(odd * phi) - odd * sinh_excess(phi));
    return 2 * exp(1.5 * log(sinh(phi)) - log_sum / 2);
}

/* The largest reach that keeps the floor above `least`. */
static int64_t convex_reach(int64_t nodes, double phi, double least)
{
    int64_t low = 0, high = nodes;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(convex_floor(middle, phi) > least ? &low : &high) = middle;
    }
    return low;
}

static void certify(bl_chain_instance *instance, const shape *s)
{
    const double eps = instance->sizing.eps, unit = s->cf * s->beta * pow(s->path, 1.5);
    const double phi = decay(instance->chain.mu_x, s);
    const int64_t nodes = instance->chain.nodes;
    if (instance->family == BL_CHAIN_NONCONVEX) {
        instance->reach = nodes - 2;
        instance->floor = unit * pow(s->nu, 0.75) / 4;
    } else {
        instance->reach = isnan(eps) ? nodes - 1 : convex_reach(nodes, phi, eps / unit);
        instance->floor = unit * convex_floor(instance->reach, phi);
    }
    instance->minimiser_norm = s->beta * minimiser_norm(s->nodes, phi) / pow(s->path, 1.5);

    /* The convex floors are attained, so a certified tolerance lies just below them. */
    bl_constants *c = &instance->constants;
    c->tolerance = isnan(eps) ? instance->floor * (1 - 1e-9) : eps;
    c->certified_calls = (double)instance->reach * (s->path + 1);
    c->penalty = fmax(2 * c->l_f, 8 * sqrt(s->nodes) * s->cf * unit / c->tolerance) / c->mu_y;
}

static bl_chain chain_of(const bl_chain_instance *instance, const shape *s)
{
    const double near = bl_path_response(s->path, 0), far = bl_path_response(s->path, s->path - 1);
    const int64_t path = (int64_t)s->path, nodes = (int64_t)s->nodes;
    const int64_t rows = bl_div_up(nodes, BL_CHAIN_STRANDS);
    return (bl_chain){.path = path,
                      .nodes = nodes,
                      .rows = rows,
                      .slots = rows * (path + 1),
                      .last_strand = (nodes - 1) / rows,
                      .last_row = (nodes - 1) % rows,
                      .mu_x = instance->options.mu_x,
                      .mu_y = s->cg / (s->path * s->path),
                      .cf = s->cf,
                      .cg = s->cg,
                      .a = (1 - near / far) / s->path,
                      .b = s->path / far,
                      .beta = s->beta,
                      .root_nu = sqrt(s->nu),
                      .q = instance->family == BL_CHAIN_NONCONVEX ? s->nu : 0,
                      .r = s->r,
                      .z_scale = 1 / (s->beta * sqrt(s->path)),
                      .x_scale = pow(s->path, 1.5) / s->beta};
}

static bl_constants constants_of(const bl_chain *c, double ell_g)
{
    const double path = (double)c->path, curvature = 180 * c->q * c->r * c->r;
    return (bl_constants){.mu_y = c->mu_y,
                          .l_yy = c->mu_y + c->cg * (2 + 2 * cos(M_PI / path)),
                          .l_f = fmax(c->mu_x, c->cf * ((c->root_nu + curvature) / path +
                                                        2 * fabs(c->a) + c->b / M_SQRT2)),
                          .mu_upper = c->q == 0 ? c->mu_x : NAN,
                          .l_upper = c->cf * pow(path, 3) * (4 + curvature) + c->mu_x,
                          .rho_upper = 315 * c->cf * pow(path, 4.5) * c->q * c->r / c->beta,
                          .kappa = ell_g * path * path};
}

static bl_status check_options(const char *name, const bl_chain_options *o, bl_error *err)
{
    if (o->K != BL_UNSET && !isnan(o->kappa))
        return bl_fail(err, BL_ERR_CONFIG, "%s takes K or kappa, not both", name);
    if (o->T != BL_UNSET && !isnan(o->eps))
        return bl_fail(err, BL_ERR_CONFIG, "%s takes T or eps, not both", name);
    if (bl_whole(sqrt(o->kappa / o->ell_g)) < 2)
        return bl_fail(err, BL_ERR_CONFIG, "%s needs a kappa of at least %s, which is 4 ell_g",
                       name, bl_format_number(4 * o->ell_g).text);
    if (o->T != BL_UNSET)
        return BL_OK;
    if (o->nu > 0 || o->r > 0 || o->beta > 0 || o->cf > 0 || o->cg > 0)
        return bl_fail(err, BL_ERR_CONFIG,
                       "%s finds nu, r, beta, cf and cg from eps: to set them, give T instead",
                       name);
    if (o->mu_x > o->L1)
        return bl_fail(err, BL_ERR_CONFIG, "%s needs a mu_x of at most L1, which is %s", name,
                       bl_format_number(o->L1).text);
    return BL_OK;
}

bl_status bl_chain_design(const char *name, bl_chain_family family, const bl_chain_options *options,
                          bl_chain_instance *out, bl_error *err)
{
    BL_TRY(check_options(name, options, err));
    const double least_kappa = 4 * options->ell_g, path = (double)options->K;
    const double kappa = options->K != BL_UNSET  ? options->ell_g * path * path
                         : isnan(options->kappa) ? fmax(DEFAULT_KAPPA, least_kappa)
                                                 : options->kappa;
    const double eps = options->T == BL_UNSET && isnan(options->eps) ? DEFAULT_EPS : options->eps;
    *out = (bl_chain_instance){family, *options, {name, out, length_of, kappa, least_kappa, eps}};
    BL_TRY(bl_chain_check_length(&out->sizing, err));

    const shape s = shape_of(out, kappa, eps);
    out->chain = chain_of(out, &s);
    out->levels = out->chain.nodes + (out->chain.nodes - 1) * out->chain.path;
    out->constants = constants_of(&out->chain, options->ell_g);
    certify(out, &s);
    return BL_OK;
}
