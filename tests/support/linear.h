/* A linear model on made-up rows, and its oracles by naive loops. */
#pragma once

#include "problems/linear/model.h"
#include "support/device.h"

typedef struct {
    bl_storage storage;
    bl_loss loss;
    bl_control control;
    int64_t rows, features, classes, agents; /* training and validation rows, half each */
    bool apart;                              /* equal features are not merged */
} shape;

typedef struct {
    shape is;
    bl_pool pool;
    double *a, *target; /* every row, dense */
    bl_dataset data;
    bl_linear_spec spec;
    bl_problem *problem;
    bl_plan *plan;
    int64_t p, q, nx, ny;
    double tolerance;
} fixture;

enum { MOST_CLASSES = 130 };

typedef struct {
    double p[MOST_CLASSES], miss[MOST_CLASSES], curve[MOST_CLASSES], loss, slope, variance;
    bool hit;
} naive_row;

typedef struct {
    double f, g, *gx, *cross, *gy, *fy, *hvp, *diagonal;
} answers;

void open_fixture(fixture *f, shape is, bl_precision precision, int threads);

void close_fixture(fixture *f);

/* A random vector on the device, and what it holds after equal features have been made alike. */
bl_vec random_vector(fixture *f, bl_space space, int64_t rows, uint64_t draw, double **values);

naive_row score_row(const fixture *f, int64_t row, const double *y, const double *v);

/* The oracles for one row of vectors that have `rows` of them. */
answers naive(fixture *f, int64_t rows, int64_t row, const double *x, const double *y,
              const double *v);
