/* A small labelled data set, for tests of solvers that must run without $BILEVEL_DATA. */
#pragma once

enum { ROWS = 96, FEATURES = 4, CLASSES = 3 };

typedef struct {
    double a[ROWS][FEATURES];
    int label[ROWS];
    const char *path; /* the same as a LIBSVM file */
} sample;

/* Overlapping classes, off centre. Feature j is multiplied by spread^j. */
sample make_sample(double spread);
