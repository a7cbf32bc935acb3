/* On a made-up clock. */
#include "plan/race.h"

#include <criterion/criterion.h>

/* The seconds that so many turns take. */
static double seconds_for(bl_race *race, int64_t left, double together, double alone)
{
    double total = 0;
    for (int64_t turns; left > 0; left -= turns) {
        turns = bl_race_turns(race, bl_min_int(left, 256));
        const double seconds = (double)turns * (race->alone ? alone : together);
        cr_assert_gt(turns, 0);
        bl_race_note(race, turns, seconds);
        total += seconds;
    }
    return total;
}

Test(race, stays_within_a_few_percent_of_the_quicker_way_as_that_changes)
{
    const double turns[][2] = {{1e-4, 2e-4}, {3e-4, 2e-4}, {1e-5, 2e-4}};
    bl_race race = {0};
    for (int i = 0; i < 3; i++) {
        const double best = 1e6 * (turns[i][0] < turns[i][1] ? turns[i][0] : turns[i][1]);
        cr_expect_lt(seconds_for(&race, 1000000, turns[i][0], turns[i][1]), 1.05 * best);
    }
}

Test(race, long_turns_are_never_tried_alone_and_tiny_ones_are_left_untimed)
{
    bl_race race = {0};
    cr_expect_float_eq(seconds_for(&race, 100, 0.01, 1), 1, 1e-9);
    race = (bl_race){0};
    seconds_for(&race, 10000, 1e-6, 1);
    cr_expect(race.settled);
}
