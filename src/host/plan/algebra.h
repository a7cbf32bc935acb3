/* Records arithmetic on vectors and numbers. An operand with one row stands for all agents. */
#pragma once

#include "plan/plan.h"

static inline bl_num bl_const(double value)
{
    return (bl_num){.factor = value};
}

/* The same number times a constant; it follows later changes of `num`, and costs nothing. */
static inline bl_num bl_scaled(double factor, bl_num num)
{
    num.factor *= factor;
    return num;
}

/* Terms of a sum: BL_SUM(bl_plus(y), bl_less(step, gradient)) is y - step * gradient. */
#define BL_SUM(...) ((bl_sum){{__VA_ARGS__}})

static inline bl_term bl_times(bl_num coefficient, bl_vec vec)
{
    return (bl_term){coefficient, vec};
}

static inline bl_term bl_less(bl_num coefficient, bl_vec vec)
{
    return bl_times(bl_scaled(-1, coefficient), vec);
}

static inline bl_term bl_plus(bl_vec vec)
{
    return bl_times(bl_const(1), vec);
}

static inline bl_term bl_minus(bl_vec vec)
{
    return bl_times(bl_const(-1), vec);
}

/* A one-row vector seen as `rows` equal rows, for reading. */
static inline bl_vec bl_repeated(bl_vec vec, int64_t rows)
{
    return vec.data ? (bl_vec){vec.data, rows, vec.length, 0} : vec;
}

/* Vectors. An output may be one of the inputs. Consecutive sums, products and reductions of one
 * shape share a pass over memory, so keep arithmetic on numbers from between them. */

void bl_combine(bl_plan *plan, bl_vec out, bl_sum sum);
void bl_copy(bl_plan *plan, bl_vec out, bl_vec in);
void bl_clear(bl_plan *plan, bl_vec out);
void bl_entrywise(bl_plan *plan, bl_entry_op op, bl_vec out, bl_vec a, bl_vec b);
/* The mean over this process's agents, into one row. */
void bl_average(bl_plan *plan, bl_vec out, bl_vec in);

/* Numbers. A function that returns one makes it, and each replay computes it anew at this place in
 * the program. Only bl_assign and bl_reduce change a number that exists. */

void bl_assign(bl_plan *plan, bl_num out, bl_num value);
void bl_reduce(bl_plan *plan, bl_reduce_op op, bl_num out, bl_vec a, bl_vec b);

bl_num bl_dot(bl_plan *plan, bl_vec a, bl_vec b);
bl_num bl_distance2(bl_plan *plan, bl_vec a, bl_vec b);
bl_num bl_norm(bl_plan *plan, bl_vec a);
/* The largest entry in size; infinite if any is NaN. */
bl_num bl_largest(bl_plan *plan, bl_vec a);

/* Over this process's agents. */
bl_num bl_total(bl_plan *plan, bl_total_op op, bl_num num);
bl_num bl_mean(bl_plan *plan, bl_num num);

bl_num bl_scalar(bl_plan *plan, bl_scalar_op op, bl_num a, bl_num b);
bl_num bl_select(bl_plan *plan, bl_num condition, bl_num then, bl_num otherwise);
bl_num bl_add(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_subtract(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_multiply(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_divide(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_min(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_max(bl_plan *plan, bl_num a, bl_num b);
bl_num bl_sqrt(bl_plan *plan, bl_num a);
/* 1 / a, or 0 where a is 0. */
bl_num bl_inverse(bl_plan *plan, bl_num a);
