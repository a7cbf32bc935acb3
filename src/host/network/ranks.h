/* The processes that share a run's agents. Everything here accepts NULL ranks, for one process.
 *
 * Calls that involve the other ranks must be made by all of them, in the same order. They do not
 * fail: a rank that is lost ends them all. */
#pragma once

#include "plan/algebra.h"

/* The agents of a run, and the range of them that one process holds. */
typedef struct {
    int64_t total, first, count;
} bl_agents;

typedef struct bl_ranks bl_ranks;

struct bl_ranks {
    int rank, count;
    int local_rank, local_count; /* among those on this machine */

    /* Every rank gets the same bits. */
    void (*total)(bl_ranks *, bl_total_op, double *values, int64_t count);
    void (*broadcast)(bl_ranks *, int from, void *bytes, size_t size);

    /* These two only start a transfer, and `finish` waits for all that this rank has started.
     * Transfers between two ranks are matched in order. */
    void (*send)(bl_ranks *, int to, const void *bytes, size_t size);
    void (*receive)(bl_ranks *, int from, void *bytes, size_t size);
    void (*finish)(bl_ranks *);
};

/* Rank 0 alone reads and writes the results folder, and talks to the user. */
static inline bool bl_leads(const bl_ranks *ranks)
{
    return !ranks || ranks->rank == 0;
}

/* Consecutive ranges, whose sizes differ by one at most. */
bl_agents bl_agents_of(int64_t total, int rank, int ranks);

/* Gives every rank the bytes of rank 0. */
void bl_ranks_share(bl_ranks *ranks, void *bytes, size_t size);
/* Whether this rank has the same value as rank 0. */
bool bl_ranks_alike(bl_ranks *ranks, uint64_t value);
/* Replaces each value by its largest on any rank. */
void bl_ranks_largest(bl_ranks *ranks, double *values, int64_t count);
/* Gives every rank the failure of the lowest one that has any. */
bl_status bl_ranks_agree(bl_ranks *ranks, bl_status status, bl_error *err);

/* These record work on one row. */

bl_num bl_ranks_total(bl_plan *plan, bl_ranks *ranks, bl_total_op op, bl_num num);
/* From the mean over the agents held to the mean over all agents; the vector in place. */
bl_num bl_ranks_mean(bl_plan *plan, bl_ranks *ranks, bl_agents agents, bl_num num);
void bl_ranks_average(bl_plan *plan, bl_ranks *ranks, bl_agents agents, bl_vec vec);
