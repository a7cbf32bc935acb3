#include "problems/chain/limits.h"

#include "core/number.h"

#include <stdio.h>

/* About what a first-order solver, its inner solves and the monitor hold between them. */
enum { VECTORS = 6 };
#define LONGEST 1e15
#define EXTREME 1e100

/* A search along kappa, or along 1 / eps, so that the chain always grows. */
typedef struct {
    const bl_chain_sizing *sizing;
    bool along_kappa;
} search;

static double length_at(search along, double t)
{
    const bl_chain_sizing *sizing = along.sizing;
    return sizing->length(sizing->options, along.along_kappa ? t : sizing->kappa,
                          along.along_kappa ? sizing->eps : 1 / t);
}

/* Where the length first exceeds `limit`; EXTREME if it never does. */
static double crossing(search along, double limit)
{
    double low = along.along_kappa ? along.sizing->least_kappa : 1 / EXTREME, high = EXTREME;
    for (int i = 0; i < 64; i++) {
        const double middle = sqrt(low * high);
        *(length_at(along, middle) <= limit ? &low : &high) = middle;
    }
    return high;
}

/* To three digits, towards the inside of a range. */
static bl_number_text inwards(double value, bool lower_end)
{
    const double unit = pow(10, floor(log10(value)) - 2), digits = value / unit;
    return bl_format_rounded(unit * (lower_end ? ceil(digits - 1e-9) : ceil(digits - 1e-9) - 1), 3);
}

static void describe(search along, double longest, char *text, size_t size)
{
    const char *name = along.along_kappa ? "kappa" : "eps";
    const double first = crossing(along, 0), last = crossing(along, longest);
    if (first >= last)
        snprintf(text, size, "no %s works", name);
    else
        snprintf(text, size, "%s may go from %s to %s", name,
                 inwards(along.along_kappa ? first : 1 / last, true).text,
                 inwards(along.along_kappa ? last : 1 / first, false).text);
}

static bl_status check(const bl_chain_sizing *sizing, double limit, double free_bytes,
                       size_t real_size, bl_error *err)
{
    const double length = sizing->length(sizing->options, sizing->kappa, sizing->eps);
    if (length > 0 && length <= limit)
        return BL_OK;
    const double each = VECTORS * (double)real_size, longest = floor(free_bytes / each);
    char advice[256], by_eps[96], by_kappa[96];
    if (isnan(sizing->eps)) {
        snprintf(advice, sizeof advice, "y may have up to %.0f entries", longest);
    } else {
        describe((search){sizing, false}, longest, by_eps, sizeof by_eps);
        describe((search){sizing, true}, longest, by_kappa, sizeof by_kappa);
        snprintf(advice, sizeof advice, "at this kappa, %s; at this eps, %s", by_eps, by_kappa);
    }
    if (length == 0)
        return bl_fail(err, BL_ERR_CONFIG, "eps is too large for this kappa, and leaves no %s: %s",
                       sizing->name, advice);
    return bl_fail(err, BL_ERR_MEMORY,
                   "this %s is too large: y has %s entries, a run needs about %s bytes, and %s are "
                   "free; %s",
                   sizing->name, bl_format_rounded(length, 3).text,
                   bl_format_rounded(length * each, 3).text, bl_format_rounded(free_bytes, 3).text,
                   advice);
}

bl_status bl_chain_check_length(const bl_chain_sizing *sizing, bl_error *err)
{
    return check(sizing, LONGEST, bl_host_free_bytes(), sizeof(double), err);
}

bl_status bl_chain_check_memory(const bl_chain_sizing *sizing, bl_plan *plan, bl_error *err)
{
    bl_device device = *bl_plan_device(plan);
    const double free_bytes =
        device.backend->free_bytes ? device.backend->free_bytes(&device) : bl_host_free_bytes();
    return check(sizing, free_bytes / (VECTORS * (double)bl_real_size(plan)), free_bytes,
                 bl_real_size(plan), err);
}
