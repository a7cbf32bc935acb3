#include "tuning/copies.h"

#include "data/dictionary.h"

/* Rows with fewer entries are equal by chance. */
enum { FEWEST_ENTRIES = 4, FEW_COPIES = 100 /* one in so many rows */, BY_CHANCE = 10 };

static uint64_t hash_of(const bl_dataset *data, int64_t row)
{
    uint64_t hash = 0, bits, entries = 0;
    BL_FOR_ENTRIES(data, row, {
        memcpy(&bits, &value, sizeof bits);
        bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15 + (uint64_t)j;
        bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
        hash += value != 0 ? bits ^ bits >> 32 : 0;
        entries += value != 0;
    });
    return entries >= FEWEST_ENTRIES ? hash : (uint64_t)row;
}

static bool same_label(const bl_dataset *data, int64_t a, int64_t b)
{
    return data->classes > 0 ? data->labels[a] == data->labels[b]
                             : data->targets[a] == data->targets[b];
}

/* Gives each row the first with its features. NULL if there is no memory. */
static int32_t *find_firsts(bl_pool *scratch, const bl_dataset *data)
{
    bl_dictionary hashes = {0};
    for (int64_t row = 0; row < data->rows; row++) {
        const uint64_t hash = hash_of(data, row);
        if (bl_dictionary_append(scratch, &hashes,
                                 (bl_span){(const char *)&hash, (const char *)(&hash + 1)}) < 0)
            return NULL;
    }
    return bl_dictionary_settle(scratch, &hashes);
}

/* Copies share their label. Rows that are equal by chance differ in it, about as any two rows do.
 */
static int64_t count_copies(const bl_dataset *data, const int32_t *firsts)
{
    int64_t copies = 0, conflicts = 0, expected = 0;
    for (int64_t row = 0; row < data->rows; row++)
        if (firsts[row] != row) {
            const int64_t stranger =
                (int64_t)((uint64_t)++copies * 2654435761U % (uint64_t)data->rows);
            conflicts += !same_label(data, row, firsts[row]);
            expected += !same_label(data, row, stranger);
        }
    return FEW_COPIES * copies > data->rows && BY_CHANCE * conflicts <= expected ? copies : 0;
}

bl_status bl_find_copies(bl_pool *pool, const bl_dataset *data, const bl_notes *notes,
                         const int32_t **groups, bl_error *err)
{
    enum { FEWEST_GROUPS = 20 };
    bl_pool scratch = {0};
    const int32_t *firsts = find_firsts(&scratch, data);
    const int64_t copies = firsts ? count_copies(data, firsts) : 0;
    const bool matter = copies > 0 && data->rows - copies >= FEWEST_GROUPS;
    int32_t *codes = matter ? BL_NEW(pool, int32_t, data->rows) : NULL;
    *groups = codes ? memcpy(codes, firsts, (size_t)data->rows * sizeof *codes) : NULL;
    bl_pool_clear(&scratch);
    if (!firsts || (matter && !codes))
        return bl_pool_fail(firsts ? pool : &scratch, "the search for equal rows", err);
    if (matter)
        bl_note(notes, "  rows that repeat an earlier one, and share its fold: %lld",
                (long long)copies);
    return BL_OK;
}
