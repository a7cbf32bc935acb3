/* Setting the linear model up, and the way between its stored layout and the user's. */
#include "problems/linear/internal.h"

#include <string.h>

bl_status bl_linear_load(bl_problem *problem, const bl_linear_spec *spec, bl_error *err)
{
    bl_linear *model = BL_NEW(&problem->pool, bl_linear, 1);
    if (!model)
        return bl_pool_fail(&problem->pool, "the model", err);
    const bl_dataset *data = spec->sets[BL_TRAIN].source;
    model->spec = *spec;
    model->storage = data->storage == BL_SPARSE_ROWS ? &bl_sparse_storage : &bl_dense_storage;
    bl_linear_rows *rows = &model->rows;
    *rows = (bl_linear_rows){.problem = problem,
                             .spec = &model->spec,
                             .features = data->features,
                             .classes = spec->loss == BL_LOSS_SOFTMAX ? data->classes : 1};
    BL_TRY(bl_linear_order_rows(model, err));
    BL_TRY(model->storage->arrange(rows, err));

    const bool penalties = spec->control == BL_CONTROL_PENALTIES;
    problem->ops = &bl_linear_ops;
    problem->self = model;
    problem->pools = true;
    problem->x_length = penalties ? rows->layout.features : spec->sets[BL_TRAIN].count;
    problem->x_stride = penalties ? 0.05 : 0; /* x holds their logarithms */
    problem->y_length = rows->layout.features * rows->layout.width;
    problem->user_x_length = penalties ? rows->features : problem->x_length;
    problem->user_y_shape[0] = rows->features;
    problem->user_y_shape[1] = spec->loss == BL_LOSS_SOFTMAX ? rows->classes : 0;
    problem->work = 4 * rows->entries * (double)rows->classes +
                    (double)problem->context.agents.count * (double)problem->y_length;
    return BL_OK;
}

static double copies_of(const bl_linear_rows *rows, int64_t stored)
{
    return rows->copies ? rows->copies[stored] : 1;
}

bl_status bl_linear_open(bl_problem *problem, bl_error *err)
{
    bl_linear *model = problem->self;
    const int64_t features = model->rows.layout.features;
    BL_TRY(bl_linear_upload_rows(model, err));
    BL_TRY(model->storage->upload(&model->rows, err));

    double *values = BL_NEW(&problem->pool, double, features);
    if (!values)
        return bl_pool_fail(&problem->pool, "the penalties", err);
    for (int64_t j = 0; j < features; j++)
        values[j] = 1;
    model->ones = bl_vector(problem->plan, 1, features);
    bl_write_vector(problem->plan, model->ones, values);
    if (model->spec.control == BL_CONTROL_ROW_WEIGHTS) {
        for (int64_t j = 0; j < features; j++)
            values[j] = model->spec.ridge;
        model->ridge[0] = model->ridge[1] = bl_vector(problem->plan, 1, features);
        bl_write_vector(problem->plan, model->ridge[0], values);
        model->x_entry = bl_device_copy(problem->plan, model->rows.in_set,
                                        model->rows.ends[BL_TRAIN], sizeof(int64_t));
    } else if (model->rows.copies) {
        for (int64_t j = 0; j < features; j++)
            values[j] = 1 / sqrt(copies_of(&model->rows, j));
        model->x_scale = bl_device_reals(problem->plan, values, features);
    }
    bl_pool_drop(&problem->pool, values);
    return BL_OK;
}

void bl_linear_start(const bl_problem *problem, double *x)
{
    const bl_linear *model = problem->self;
    for (int64_t j = 0; j < problem->user_x_length; j++)
        x[j] = model->spec.x0;
}

/* A stored feature that stands for m equal ones holds sqrt(m) times their common value. Going to
 * the stored layout projects, which is exact for points that treat equal features alike. */
static void convert(const bl_problem *problem, bl_space space, const double *from, double *to,
                    bool to_user)
{
    const bl_linear *model = problem->self;
    const bl_linear_rows *rows = &model->rows;
    if (space == BL_SPACE_X && model->spec.control == BL_CONTROL_ROW_WEIGHTS) {
        memcpy(to, from, (size_t)problem->x_length * sizeof *to);
        return;
    }
    if (!to_user)
        memset(to, 0,
               (size_t)(space == BL_SPACE_X ? problem->x_length : problem->y_length) * sizeof *to);
    const int64_t classes = space == BL_SPACE_X ? 1 : rows->classes;
    for (int64_t j = 0; j < rows->features; j++) {
        const int64_t stored = rows->stored_feature ? rows->stored_feature[j] : j;
        const double share = 1 / sqrt(copies_of(rows, stored));
        for (int64_t c = 0; c < classes; c++) {
            const int64_t place =
                space == BL_SPACE_X ? stored : bl_weight_place(rows->layout, stored, c);
            if (to_user)
                to[j * classes + c] = share * from[place];
            else
                to[place] += share * from[j * classes + c];
        }
    }
}

void bl_linear_to_user(const bl_problem *problem, bl_space space, const double *stored,
                       double *user)
{
    convert(problem, space, stored, user, true);
}

void bl_linear_from_user(const bl_problem *problem, bl_space space, const double *user,
                         double *stored)
{
    convert(problem, space, user, stored, false);
}
