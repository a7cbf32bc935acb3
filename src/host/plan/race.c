#include "plan/race.h"

#include <math.h>

/* In seconds. Turns outside these bounds always take all threads. */
#define SHORTEST_TURN 5e-6
#define LONGEST_TURN 1e-3
#define TRIAL 4e-3
#define LAP_PER_TRIAL 50

static double seconds_left(const bl_race *race)
{
    return TRIAL + race->extra - race->seconds;
}

int64_t bl_race_turns(const bl_race *race, int64_t most)
{
    if (race->turns == 0)
        return 1;
    const double turn = fmax(race->seconds, 1e-9) / (double)race->turns;
    return (int64_t)fmin(ceil(seconds_left(race) / turn), (double)most);
}

void bl_race_note(bl_race *race, int64_t turns, double seconds)
{
    race->turns += turns;
    race->seconds += seconds;
    if (seconds_left(race) > 0)
        return;
    const double turn = race->seconds / (double)race->turns;
    if (race->on_trial)
        *race = (bl_race){.alone = turn < race->turn ? race->alone : !race->alone,
                          .extra = LAP_PER_TRIAL * race->seconds};
    else if (race->alone || (turn > SHORTEST_TURN && turn < LONGEST_TURN))
        *race = (bl_race){.alone = !race->alone, .on_trial = true, .turn = turn};
    else
        *race = (bl_race){.settled = turn <= SHORTEST_TURN};
}
