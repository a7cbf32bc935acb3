/* Chooses how a gossip walks the agents and the columns. The choice never changes a result. */
#pragma once

#include "network/graph.h"
#include "plan/plan.h"

/* A schedule for rows of `length` reals, with its tables and scratch on the plan. */
bl_gossip_schedule bl_schedule_gossip(bl_plan *plan, const bl_graph *graph, int64_t length);
