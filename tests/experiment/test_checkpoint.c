#include "experiment/checkpoint.h"
#include "support/command.h"

#define SMALL "problem: {name: synthetic-logistic, p: 5, rows: 80}, network: {agents: 4, drop: 0.2}"

static void save(bl_run *run)
{
    MUST(bl_checkpoint_write(run, &(bl_checkpoint_place){0}, test_folder(), BL_CARE_NONE, &err));
}

static bl_status restore(bl_run *run, const char *folder, bl_error *err)
{
    bl_checkpoint_place place;
    return bl_checkpoint_read(run, folder, &place, err);
}

static void expect_same_row(bl_run *a, bl_run *b, double tolerance)
{
    bl_row first, second;
    MUST(bl_run_measure(a, false, &first, &err));
    MUST(bl_run_measure(b, false, &second, &err));
    for (int i = 0; i < first.count; i++) {
        const double x = first.values[i], y = second.values[i];
        if (strcmp(first.names[i], "seconds") != 0 && !(isnan(x) && isnan(y)))
            cr_expect_leq(fabs(x - y), tolerance * (1 + fabs(x)), "%s of %s: %.17g and %.17g",
                          first.names[i], a->spec.label, x, y);
    }
}

Test(checkpoint, every_solver_goes_on_with_the_same_bits)
{
    int64_t count;
    const bl_solver_type *const *solvers = bl_solver_types(&count);
    for (int64_t i = 0; i < count; i++)
        for (int before = 0; before <= 6; before += 3) {
            bl_run *whole = test_run("{" SMALL ", solver: %s}", solvers[i]->name);
            bl_run *resumed = test_run("{" SMALL ", solver: %s}", solvers[i]->name);
            test_advance(whole, before);
            test_advance(resumed, 1); /* what the checkpoint lacks would now differ */
            save(whole);
            MUST(restore(resumed, test_folder(), &err));
            expect_same_row(whole, resumed, 0);
            test_advance(whole, 4);
            test_advance(resumed, 4);
            expect_same_row(whole, resumed, 0);
            test_close(whole);
            test_close(resumed);
        }
}

Test(device_checkpoint, opens_on_the_other_device)
{
    const char *devices[] = {"auto", "cpu"};
    for (int from = 0; from < 2; from++) {
        bl_run *runs[2];
        for (int r = 0; r < 2; r++)
            runs[r] = test_run("{" SMALL ", solver: {name: adasdbo, batch: 4},"
                               " run: {precision: double, device: %s}}",
                               devices[(from + r) % 2]);
        test_advance(runs[0], 3);
        save(runs[0]);
        MUST(restore(runs[1], test_folder(), &err));
        test_advance(runs[0], 2);
        test_advance(runs[1], 2);
        expect_same_row(runs[0], runs[1], 1e-10);
    }
}

Test(checkpoint, any_damage_is_noticed)
{
    bl_run *run = test_run("{problem: quadratic, solver: soba}");
    test_advance(run, 3);
    save(run);
    size_t size;
    char *bytes = file_text("checkpoint", &size);
    for (size_t place = 0; place < size; place += 7) {
        bytes[place] ^= 4;
        test_bytes("checkpoint", bytes, size);
        EXPECT_FAILURE("damaged", restore(run, test_folder(), &err));
        bytes[place] ^= 4;
        test_bytes("checkpoint", bytes, place);
        EXPECT_FAILURE("damaged", restore(run, test_folder(), &err));
    }
}

Test(checkpoint, other_settings_are_refused_by_name)
{
    save(test_run("{problem: quadratic, solver: {name: soba, step_size: 0.1}}"));
    EXPECT_FAILURE("solver.step_size has changed from 0.1 to 0.2",
                   restore(test_run("{problem: quadratic, solver: {name: soba, step_size: 0.2}}"),
                           test_folder(), &err));
    MUST(
        restore(test_run("{problem: {name: quadratic, p: 4}, solver: {name: soba, step_size: 1e-1},"
                         " run: {steps: 5}}"),
                test_folder(), &err));
}

/* The files are never regenerated: every later release must go on from them. */
Test(checkpoint, format_1_stays_readable)
{
    const char *solvers[] = {"adasdbo", "accf2ba+"};
    for (int i = 0; i < 2; i++) {
        const char *config = "{problem: quadratic, network: {agents: 4}, solver: ";
        bl_run *stored = test_run("%s%s}", config, solvers[i]);
        bl_run *fresh = test_run("%s%s}", config, solvers[i]);
        const char *name = bl_pool_printf(test_pool(), "format-1/%s", solvers[i]);
        MUST(restore(stored, test_golden_path(name), &err));
        test_advance(stored, 3);
        test_advance(fresh, 8);
        expect_same_row(fresh, stored, 1e-8);
    }
}
