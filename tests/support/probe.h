/* Asks a one-agent problem's oracles from the host, in the user's layout. */
#pragma once

#include "support/run.h"

/* The parts in x's space and in y's. They last until the probe is next asked. */
typedef struct {
    double value;
    const double *x, *y;
} probe_answer;

typedef struct {
    bl_problem *problem;
    int64_t dx, dy;
    bl_point at, out;
    bl_num value;
    double *host_x, *host_y;
} probe;

probe probe_of(bl_problem *problem);

/* Moves the point. A part that is NULL stays. */
void probe_move(probe *p, const double *x, const double *y, const double *v);

probe_answer probe_gradient(probe *p, double f, double g);
/* cross and hvp. */
probe_answer probe_second(probe *p);
/* F, its gradient, and y*. */
probe_answer probe_exact(probe *p);

/* These arrays last until the test ends. */
double *zeros(int64_t count);
double *copy_of(const double *values, int64_t count);
/* Uniform on (-scale, scale). */
double *random_entries(int64_t count, double scale, uint64_t draw);

double dot_of(const double *a, const double *b, int64_t count);
double norm_of(const double *a, int64_t count);

/* Expects equal vectors, relative to the largest entry wanted. */
void expect_same(const char *what, const double *got, const double *want, int64_t count,
                 double tolerance);
