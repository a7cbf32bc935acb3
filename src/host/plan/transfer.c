/* Copies between the host, where everything is double, and the device. */
#include "plan/internal.h"

/* Floats pass through a buffer of this many, so that a copy needs no memory of its own size. */
enum { STAGE = 16384 };

void bl_upload(bl_plan *plan, void *to, const void *from, size_t bytes)
{
    if (plan->fault.status == BL_OK && bytes > 0)
        plan->device.backend->upload(&plan->device, to, from, bytes, &plan->fault);
}

bl_status bl_read_array(bl_plan *plan, void *to, const void *from, size_t bytes, bl_error *err)
{
    if (plan->fault.status == BL_OK && bytes > 0)
        plan->device.backend->download(&plan->device, to, from, bytes, &plan->fault);
    return bl_plan_status(plan, err);
}

void *bl_device_copy(bl_plan *plan, const void *items, int64_t count, size_t size)
{
    void *copy = bl_device_array(plan, count, size);
    bl_upload(plan, copy, items, (size_t)count * size);
    return copy;
}

void *bl_device_reals(bl_plan *plan, const double *values, int64_t count)
{
    const bl_vec vec = bl_vector(plan, 1, count);
    bl_write_vector(plan, vec, values);
    return vec.data;
}

void bl_write_vector(bl_plan *plan, bl_vec vec, const double *values)
{
    const int64_t count = vec.rows * vec.length;
    if (plan->device.precision == BL_DOUBLE) {
        bl_upload(plan, vec.data, values, (size_t)count * sizeof(double));
        return;
    }
    float stage[STAGE];
    for (int64_t first = 0; first < count && plan->fault.status == BL_OK; first += STAGE) {
        const int64_t part = bl_min_int(STAGE, count - first);
        for (int64_t i = 0; i < part; i++)
            stage[i] = (float)values[first + i];
        bl_upload(plan, (float *)vec.data + first, stage, (size_t)part * sizeof(float));
    }
}

bl_status bl_read_vector(bl_plan *plan, bl_vec vec, double *values, bl_error *err)
{
    const int64_t count = vec.rows * vec.length;
    if (plan->device.precision == BL_DOUBLE || plan->fault.status != BL_OK)
        return bl_read_array(plan, values, vec.data, (size_t)count * sizeof(double), err);
    float stage[STAGE];
    for (int64_t first = 0; first < count; first += STAGE) {
        const int64_t part = bl_min_int(STAGE, count - first);
        BL_TRY(bl_read_array(plan, stage, (float *)vec.data + first, (size_t)part * sizeof(float),
                             err));
        for (int64_t i = 0; i < part; i++)
            values[first + i] = stage[i];
    }
    return BL_OK;
}

void bl_write_number(bl_plan *plan, bl_num num, const double *values)
{
    bl_upload(plan, num.data, values, (size_t)num.rows * sizeof(double));
}

bl_status bl_read_number(bl_plan *plan, bl_num num, double *values, bl_error *err)
{
    if (!num.data) {
        values[0] = num.factor;
        return bl_plan_status(plan, err);
    }
    BL_TRY(bl_read_array(plan, values, num.data, (size_t)num.rows * sizeof(double), err));
    for (int64_t row = 0; row < num.rows; row++)
        values[row] *= num.factor;
    return BL_OK;
}
