/* Records steps on vectors, and joins neighbours into one pass over memory where that is safe. */
#include "plan/algebra.h"
#include "plan/internal.h"

/* The pieces of a longer pass would not stay in cache. */
enum { MOST_STEPS = 24 };

/* The bytes that an operand covers. The first is the output. */
typedef struct {
    uintptr_t first, end;
    int64_t stride; /* -1 for a number */
} extent;

enum { OPERANDS = 1 + 2 * BL_SUM_TERMS };

typedef struct {
    extent of[OPERANDS];
} operands;

static extent of_vector(const bl_plan *plan, const bl_vector_pass_args *step, bl_vec vec)
{
    const int64_t reals = vec.data ? (step->rows - 1) * vec.stride + step->length : 0;
    const uintptr_t first = (uintptr_t)vec.data;
    return (extent){first, first + (size_t)reals * bl_real_size(plan), vec.stride};
}

static extent of_number(bl_num num)
{
    const uintptr_t first = (uintptr_t)num.data;
    return (extent){first, first + (size_t)num.rows * sizeof(double), -1};
}

static operands operands_of(const bl_plan *plan, const bl_vector_pass_args *step)
{
    if (step->kind == BL_STEP_ENTRYWISE)
        return (operands){{of_vector(plan, step, step->entrywise.out),
                           of_vector(plan, step, step->entrywise.a),
                           of_vector(plan, step, step->entrywise.b)}};
    if (step->kind == BL_STEP_REDUCE)
        return (operands){{of_number(step->reduce.out), of_vector(plan, step, step->reduce.a),
                           of_vector(plan, step, step->reduce.b)}};
    operands all = {{of_vector(plan, step, step->combine.out)}};
    for (int t = 0; t < BL_SUM_TERMS; t++) {
        all.of[1 + 2 * t] = of_vector(plan, step, step->combine.sum.terms[t].vec);
        all.of[2 + 2 * t] = of_number(step->combine.sum.terms[t].times);
    }
    return all;
}

/* Whether an output overlaps an operand, other than as the very same vector. */
static bool disturbs(extent out, const operands *other)
{
    for (const extent *in = other->of; in < other->of + OPERANDS; in++)
        if (out.first < in->end && in->first < out.end &&
            !(out.first == in->first && out.stride == in->stride && out.stride >= 0))
            return true;
    return false;
}

/* The last step of the pass just recorded, if `step` may follow it. */
static bl_vector_pass_args *tail_for(bl_plan *plan, const bl_vector_pass_args *step,
                                     int *reductions)
{
    bl_vector_pass_args *last = bl_last_recorded(plan, BL_KERNEL_vector_pass);
    if (!last || last->rows != step->rows || last->length != step->length)
        return NULL;
    const operands own = operands_of(plan, step);
    for (int count = 1; count < MOST_STEPS; count++, last = last->next) {
        const operands theirs = operands_of(plan, last);
        if (disturbs(own.of[0], &theirs) || disturbs(theirs.of[0], &own))
            return NULL;
        *reductions += last->kind == BL_STEP_REDUCE;
        if (!last->next)
            return last;
    }
    return NULL;
}

static void record(bl_plan *plan, bl_vector_pass_args step)
{
    int reductions = step.kind == BL_STEP_REDUCE;
    bl_vector_pass_args *tail = tail_for(plan, &step, &reductions);
    bl_need_scratch(plan, reductions * (double)step.rows *
                              (double)bl_div_up(step.length, BL_REDUCE_BLOCK) * sizeof(double));
    if (!tail) {
        BL_RECORD_ARGS(plan, vector_pass, &step);
        return;
    }
    tail->next = bl_plan_host(plan, 1, sizeof step);
    if (tail->next)
        *tail->next = step;
    plan->recording->launches++;
}

void bl_combine(bl_plan *plan, bl_vec out, bl_sum sum)
{
    bl_sum live = {0};
    int count = 0;
    for (int t = 0; t < BL_SUM_TERMS && sum.terms[t].vec.data; t++)
        if (!bl_is_zero(sum.terms[t].times))
            live.terms[count++] = sum.terms[t];
    record(plan,
           (bl_vector_pass_args){out.rows, out.length, BL_STEP_COMBINE, .combine = {out, live}});
}

void bl_entrywise(bl_plan *plan, bl_entry_op op, bl_vec out, bl_vec a, bl_vec b)
{
    record(plan, (bl_vector_pass_args){out.rows, out.length, BL_STEP_ENTRYWISE,
                                       .entrywise = {op, out, a, b}});
}

void bl_reduce(bl_plan *plan, bl_reduce_op op, bl_num out, bl_vec a, bl_vec b)
{
    record(plan,
           (bl_vector_pass_args){out.rows, a.length, BL_STEP_REDUCE, .reduce = {op, out, a, b}});
}
