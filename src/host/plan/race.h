/* Whether a short program is quicker on one thread than on all. That depends on how far apart the
 * cores are and on what else runs, so it is timed now and then. The bits are the same either way.
 */
#pragma once

#include "types.h"

/* Starts as all zero. A lap is a stretch of turns on the same threads. */
typedef struct {
    bool alone;    /* in this lap */
    bool on_trial; /* this lap tries the other way */
    bool settled;  /* the program is too short to wake any thread */
    double turn;   /* seconds, in the last lap that was no trial */
    double extra;  /* seconds by which this lap is longer than a trial */
    double seconds;
    int64_t turns;
} bl_race;

/* How many of the next turns belong to this lap. */
int64_t bl_race_turns(const bl_race *race, int64_t most);
void bl_race_note(bl_race *race, int64_t turns, double seconds);
