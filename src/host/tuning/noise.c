#include "tuning/noise.h"

#include <math.h>

enum { SAMPLE = 8192, LEVELS = 33, BISECTIONS = 24 };
#define LOWEST_SHARPNESS (1.0 / 16)
#define LEVEL_RATIO 1.17
#define DOUBT 2.0 /* a fall in the log-likelihood that chance gives */

/* The likeliest share, with a prior of one drawn and one right label. */
double bl_drawn_share(const double *likelihoods, int64_t count)
{
    double low = 0, high = 1;
    for (int turn = 0; turn < BISECTIONS; turn++) {
        const double share = (low + high) / 2;
        double drawn = 1;
        for (int64_t i = 0; i < count; i++)
            drawn += share / (share + (1 - share) * likelihoods[i]);
        *(drawn > share * ((double)count + 2) ? &low : &high) = share;
    }
    return (low + high) / 2;
}

double bl_sharpened_loss(const bl_scored_rows *rows, int64_t row, double sharpness)
{
    const float *logits = rows->logits + row * rows->classes;
    double sum = 0;
    for (int64_t k = 0; k < rows->classes; k++)
        sum += expf((float)sharpness * logits[k]);
    return fmax(0, log(sum) - sharpness * logits[rows->labels[row]]);
}

/* Of an even sample of the labels, at the share of drawn ones that suits the sharpness. */
static double log_likelihood(const bl_scored_rows *rows, double sharpness)
{
    const int64_t count = rows->count < SAMPLE ? rows->count : SAMPLE;
    double likelihoods[SAMPLE], sum = 0;
    for (int64_t i = 0; i < count; i++)
        likelihoods[i] = (double)rows->classes *
                         exp(-bl_sharpened_loss(rows, i * rows->count / count, sharpness));
    const double share = bl_drawn_share(likelihoods, count);
    for (int64_t i = 0; i < count; i++)
        sum += log(share + (1 - share) * likelihoods[i]);
    return sum;
}

double bl_find_sharpness(const bl_scored_rows *rows)
{
    double scores[LEVELS], best = -INFINITY;
    for (int level = 0; level < LEVELS; level++) {
        scores[level] = log_likelihood(rows, LOWEST_SHARPNESS * pow(LEVEL_RATIO, level));
        best = fmax(best, scores[level]);
    }
    int level = 0;
    while (scores[level] < best - DOUBT)
        level++;
    return LOWEST_SHARPNESS * pow(LEVEL_RATIO, level);
}
