/* Conjugate gradients on the y-Hessian of g: solves hvp(at.v) = b. */
#pragma once

#include "problems/oracles.h"

typedef struct {
    bl_problem *problem;
    bl_point at;
    bl_vec residual;           /* the caller puts b here before bl_cg_start */
    bl_vec direction, product; /* free between solves */
    bl_vec scaling;            /* the inverse of the Hessian's diagonal; absent: none */
    bl_num whole, left;        /* the squared sizes of b and of the residual, under `scaling` */
    bl_num gain;               /* b . at.v, after a start from 0 */
    bl_num stuck;              /* 1 once a direction has had no positive curvature */
    bl_program *step;
} bl_cg;

/* Jacobi's preconditioner is used if it is asked for and the problem has a diagonal. */
bl_cg bl_cg_new(bl_problem *problem, bl_point at, bool jacobi);
/* A solver for another unknown, with the same Hessian and working vectors. */
bl_cg bl_cg_sharing(const bl_cg *other, bl_vec v);

/* These record. */

/* Fixes the Hessian at at.x and at.y. */
void bl_cg_linearize(const bl_cg *cg);
/* Writes the squared size of `vec` under `scaling`. Overwrites cg->direction. */
void bl_cg_measure(const bl_cg *cg, bl_num out, bl_vec vec);
/* Starts from at.v if `warm`, else from 0. Each replay of cg->step is then one iteration. */
void bl_cg_start(const bl_cg *cg, bool warm);

/* These run. */

enum { BL_CG_STEPS = 5000 };

#define BL_CG_STUCK "met a direction without positive curvature"
#define BL_OUT_OF_STEPS "reached its limit of steps"

/* How an iterative solve ended. */
typedef struct {
    int64_t steps;
    double residual;   /* relative */
    const char *fault; /* why it stopped short; NULL if it did not */
} bl_outcome;

/* Iterates a started solve until its relative residual is within `tolerance`. */
bl_status bl_cg_finish(const bl_cg *cg, double tolerance, int64_t most_steps, bl_outcome *outcome,
                       bl_error *err);

/* Words a fault for the user; `solve` is the subject of the sentence. */
void bl_describe_outcome(bl_outcome outcome, const char *solve, char *text, size_t size);

/* The relative residual below which rounding takes over. */
double bl_finest_tolerance(const bl_plan *plan);
