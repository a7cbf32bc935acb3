#include "plan/algebra.h"

#include "math/scalar.h"

void bl_copy(bl_plan *plan, bl_vec out, bl_vec in)
{
    bl_combine(plan, out, BL_SUM(bl_plus(in)));
}

void bl_clear(bl_plan *plan, bl_vec out)
{
    bl_combine(plan, out, (bl_sum){0});
}

void bl_average(bl_plan *plan, bl_vec out, bl_vec in)
{
    bl_need_scratch(plan, (double)bl_div_up(in.rows, BL_AVERAGE_ROWS) * (double)in.length *
                              sizeof(double));
    BL_RECORD(plan, average, .out = out, .in = in);
}

static bl_num reduced(bl_plan *plan, bl_reduce_op op, bl_vec a, bl_vec b)
{
    const bl_num out = bl_number(plan, bl_max_int(a.rows, b.rows), 0);
    bl_reduce(plan, op, out, a, b);
    return out;
}

bl_num bl_dot(bl_plan *plan, bl_vec a, bl_vec b)
{
    return reduced(plan, BL_REDUCE_DOT, a, b);
}

bl_num bl_distance2(bl_plan *plan, bl_vec a, bl_vec b)
{
    return reduced(plan, BL_REDUCE_DISTANCE2, a, b);
}

bl_num bl_norm(bl_plan *plan, bl_vec a)
{
    return bl_sqrt(plan, bl_dot(plan, a, a));
}

bl_num bl_largest(bl_plan *plan, bl_vec a)
{
    return reduced(plan, BL_REDUCE_LARGEST, a, a);
}

bl_num bl_total(bl_plan *plan, bl_total_op op, bl_num num)
{
    if (num.rows <= 1)
        return num;
    const bl_num out = bl_number(plan, 1, 0);
    bl_need_scratch(plan, (double)bl_div_up(num.rows, BL_REDUCE_BLOCK) * sizeof(double));
    BL_RECORD(plan, total, .op = op, .out = out, .in = num);
    return out;
}

bl_num bl_mean(bl_plan *plan, bl_num num)
{
    return bl_scaled(1 / (double)bl_max_int(num.rows, 1), bl_total(plan, BL_TOTAL_SUM, num));
}

static void record_step(bl_plan *plan, bl_scalar_step step)
{
    bl_scalars_args *last = bl_last_recorded(plan, BL_KERNEL_scalars);
    if (last && last->rows == step.out.rows && last->count < BL_SCALAR_STEPS)
        last->steps[last->count++] = step;
    else
        BL_RECORD(plan, scalars, .rows = step.out.rows, .count = 1, .steps = {step});
}

static bl_num computed(bl_plan *plan, bl_scalar_op op, bl_num a, bl_num b, bl_num c)
{
    const int64_t rows = bl_max_int(a.rows, bl_max_int(b.rows, c.rows));
    if (rows == 0)
        return bl_const(bl_scalar_result(op, a.factor, b.factor, c.factor));
    const bl_num out = bl_number(plan, rows, 0);
    record_step(plan, (bl_scalar_step){op, out, a, b, c});
    return out;
}

void bl_assign(bl_plan *plan, bl_num out, bl_num value)
{
    record_step(plan, (bl_scalar_step){.op = BL_COPY, .out = out, .a = value});
}

bl_num bl_scalar(bl_plan *plan, bl_scalar_op op, bl_num a, bl_num b)
{
    return computed(plan, op, a, b, bl_const(0));
}

bl_num bl_select(bl_plan *plan, bl_num condition, bl_num then, bl_num otherwise)
{
    return computed(plan, BL_SELECT, condition, then, otherwise);
}

bl_num bl_add(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_scalar(plan, BL_ADD, a, b);
}

bl_num bl_subtract(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_add(plan, a, bl_scaled(-1, b));
}

bl_num bl_multiply(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_scalar(plan, BL_MULTIPLY, a, b);
}

bl_num bl_divide(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_scalar(plan, BL_DIVIDE, a, b);
}

bl_num bl_min(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_scalar(plan, BL_MIN, a, b);
}

bl_num bl_max(bl_plan *plan, bl_num a, bl_num b)
{
    return bl_scalar(plan, BL_MAX, a, b);
}

bl_num bl_sqrt(bl_plan *plan, bl_num a)
{
    return bl_scalar(plan, BL_SQRT, a, bl_const(0));
}

bl_num bl_inverse(bl_plan *plan, bl_num a)
{
    return bl_scalar(plan, BL_DIVIDE_OR_ZERO, bl_const(1), a);
}
