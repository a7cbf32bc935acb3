/* The level of a regression's penalties, by the marginal likelihood of all its rows.
 *
 * With about as many features as rows, a fold that lacks some of the rows is fitted exactly at any
 * small penalty, and so cannot tell which of them suits the whole. */
#pragma once

#include "tuning/design.h"

/* Whether the design is such a regression, and small enough for an eigenvalue problem. */
bool bl_needs_evidence(const bl_design *design);

/* What to add to the log of every feature's penalty. */
bl_status bl_weigh_evidence(const bl_design *design, const double *log_penalties, double *shift,
                            bl_error *err);
