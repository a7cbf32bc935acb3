#include "data/split.h"
#include "math/random.h"
#include "support/files.h"

enum { CLASSES = 7 };

/* Uneven classes, the last of which has the last row alone. */
static bl_subset random_rows(uint64_t seed, int64_t count)
{
    int32_t *labels = BL_NEW(test_pool(), int32_t, count);
    for (int64_t i = 0; i < count; i++)
        labels[i] =
            (int32_t)((CLASSES - 1) * pow(bl_random_uniform((bl_stream){seed}, 0, (uint64_t)i), 2));
    labels[count - 1] = CLASSES - 1;
    bl_dataset *data = BL_NEW(test_pool(), bl_dataset, 1);
    *data = (bl_dataset){.rows = count, .classes = CLASSES, .labels = labels};
    return (bl_subset){data, count};
}

Test(split, random_halves_are_level_within_every_class)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        const bl_subset rows = random_rows(seed, 200 + (int64_t)seed);
        bl_subset halves[2], other[2];
        MUST(bl_split_halves(test_pool(), rows, BL_HOLDOUT_RANDOM, seed, &halves[0], &halves[1],
                             &err));
        int lead[CLASSES] = {0}, seen[220] = {0}, faults = 0;
        for (int h = 0; h < 2; h++)
            for (int64_t j = 0; j < halves[h].count; j++) {
                faults += seen[halves[h].rows[j]]++;
                lead[rows.source->labels[halves[h].rows[j]]] += h ? -1 : 1;
            }
        for (int c = 0; c < CLASSES; c++)
            faults += abs(lead[c]) > 1;
        cr_expect(faults == 0 && halves[0].count + halves[1].count == rows.count);
        cr_expect_eq(lead[CLASSES - 1], 1);
        MUST(bl_split_halves(test_pool(), rows, BL_HOLDOUT_RANDOM, seed + 1, &other[0], &other[1],
                             &err));
        cr_expect_arr_neq(halves[1].rows, other[1].rows, 50 * sizeof(int64_t));
    }
}

Test(split, alternate_halves_count_within_the_subset)
{
    const bl_subset rows = {random_rows(1, 10).source, 3, (int64_t[]){9, 4, 6}};
    bl_subset train, val;
    MUST(bl_split_halves(test_pool(), rows, BL_HOLDOUT_ALTERNATE, 0, &train, &val, &err));
    cr_expect(train.count == 2 && train.rows[0] == 9 && train.rows[1] == 6);
    cr_expect(val.count == 1 && val.rows[0] == 4);
}

static double *numbers_at(const bl_node *map, const char *key, int rank, int64_t *shape)
{
    double *numbers;
    MUST(bl_node_numbers(test_pool(), node_at(map, key), rank, shape, &numbers, &err));
    return numbers;
}

Test(partition, matches_the_golden_owners)
{
    const bl_node *cases = node_at(test_golden("decentralized.json"), "partitions");
    cr_assert_gt(cases->count, 0);
    for (int64_t i = 0; i < cases->count; i++) {
        const bl_node *entry = cases->items[i];
        int64_t rows = 0, *owners;
        const double *given = numbers_at(entry, "label", 1, &rows);
        const double *want = numbers_at(entry, "expect", 1, &rows);
        int32_t *labels = BL_NEW(test_pool(), int32_t, rows);
        for (int64_t j = 0; j < rows; j++)
            labels[j] = (int32_t)given[j];
        bl_partition partition = {BL_PARTITION_BY_LABEL, (int64_t)number_at(entry, "agents")};
        if (bl_node_find(entry, "shares")) {
            partition.kind = BL_PARTITION_DIRICHLET;
            partition.shares = numbers_at(entry, "shares", 2, (int64_t[2]){0});
        }
        const bl_dataset data = {.rows = rows, .classes = 3, .labels = labels};
        MUST(bl_partition_rows(test_pool(), (bl_subset){&data, rows}, &partition, "", &owners,
                               &err));
        for (int64_t j = 0; j < rows; j++)
            cr_expect_eq(owners[j], (int64_t)want[j]);
    }
}

Test(partition, every_agent_gets_a_row_or_the_run_is_refused)
{
    const bl_subset rows = random_rows(3, 100);
    int64_t *owners;
    for (int kind = BL_PARTITION_IID; kind <= BL_PARTITION_DIRICHLET; kind++) {
        bl_partition partition = {.kind = kind, .alpha = 1e-4};
        for (partition.agents = 1; partition.agents <= 100; partition.agents += 11) {
            MUST(bl_partition_rows(test_pool(), rows, &partition, "training", &owners, &err));
            int held[100] = {0}, holders = 0;
            for (int j = 0; j < 100; j++)
                holders += held[owners[j]]++ == 0 && owners[j] < partition.agents;
            cr_expect_eq(holders, partition.agents);
        }
        EXPECT_FAILURE("than training rows (100)",
                       bl_partition_rows(test_pool(), rows, &partition, "training", &owners, &err));
    }
}

/* Of two agents, the first one's share is Beta(alpha, alpha), with variance 1 / (8 alpha + 4). */
Test(partition, drawn_shares_have_the_variance_of_the_dirichlet_law)
{
    enum { ROWS = 1000, DRAWS = 1000 };
    const bl_subset rows = {&(bl_dataset){.rows = ROWS}, ROWS};
    for (int power = -1; power <= 1; power++) {
        const double alpha = pow(4, power);
        double squares = 0;
        for (uint64_t seed = 0; seed < DRAWS; seed++) {
            const bl_partition partition = {BL_PARTITION_DIRICHLET, 2, alpha, seed};
            int64_t *owners, second = 0;
            if (bl_partition_rows(test_pool(), rows, &partition, "", &owners, NULL) != BL_OK)
                cr_assert_fail();
            for (int j = 0; j < ROWS; j++)
                second += owners[j];
            squares += pow((double)second / ROWS - 0.5, 2);
            bl_pool_drop(test_pool(), owners);
        }
        cr_expect_float_eq(squares / DRAWS * (8 * alpha + 4), 1, 0.12);
    }
}
