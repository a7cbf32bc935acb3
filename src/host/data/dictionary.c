#include "data/dictionary.h"

#include <stdlib.h>

/* Open addressing, at most half full. */
typedef struct bl_slot {
    uint32_t hash;
    int32_t entry; /* the code plus 1; 0: free */
} slot;

static uint32_t hash_of(bl_span text)
{
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (const char *at = text.first; at < text.last; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001B3;
    return (uint32_t)(hash * 0x9E3779B97F4A7C15 >> 32);
}

/* The slot that holds `text`, or the free one where it belongs. */
static slot *probe(const bl_dictionary *dictionary, bl_span text, uint32_t hash)
{
    const int64_t mask = dictionary->slot_count - 1, size = bl_span_size(text);
    for (int64_t place = hash & mask;; place = (place + 1) & mask) {
        slot *at = &dictionary->slots[place];
        if (!at->entry)
            return at;
        if (at->hash != hash)
            continue;
        const bl_span held = bl_dictionary_text(dictionary, at->entry - 1);
        if (bl_span_size(held) == size && memcmp(held.first, text.first, (size_t)size) == 0)
            return at;
    }
}

static bool double_slots(bl_pool *pool, bl_dictionary *dictionary)
{
    const int64_t count = dictionary->slot_count ? 2 * dictionary->slot_count : 16;
    slot *slots = BL_NEW(pool, slot, count);
    if (!slots)
        return false;
    for (int64_t i = 0; i < dictionary->slot_count; i++) {
        const slot moved = dictionary->slots[i];
        if (!moved.entry)
            continue;
        int64_t place = moved.hash & (count - 1);
        while (slots[place].entry)
            place = (place + 1) & (count - 1);
        slots[place] = moved;
    }
    bl_pool_drop(pool, dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
    return true;
}

int32_t bl_dictionary_find(const bl_dictionary *dictionary, bl_span text)
{
    return dictionary->slots ? probe(dictionary, text, hash_of(text))->entry - 1 : -1;
}

int32_t bl_dictionary_add(bl_pool *pool, bl_dictionary *dictionary, bl_span text)
{
    const int64_t count = bl_dictionary_size(dictionary), size = bl_span_size(text);
    if (2 * count >= dictionary->slot_count && !double_slots(pool, dictionary))
        return -1;
    const uint32_t hash = hash_of(text);
    slot *at = probe(dictionary, text, hash);
    if (at->entry)
        return at->entry - 1;
    if (count == INT32_MAX || !BL_RESERVE(pool, dictionary->letters, size + 1) ||
        !BL_PUSH(pool, dictionary->ends, dictionary->letters.count + size + 1))
        return -1;
    char *copy = dictionary->letters.items + dictionary->letters.count;
    memcpy(copy, text.first, (size_t)size);
    copy[size] = '\0';
    dictionary->letters.count += size + 1;
    *at = (slot){hash, (int32_t)count + 1};
    return (int32_t)count;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool bl_dictionary_add_sorted(bl_pool *pool, const bl_dictionary *dictionary, const int64_t *uses,
                              int64_t least, bl_dictionary *out)
{
    const char **texts = BL_NEW(pool, const char *, bl_dictionary_size(dictionary));
    if (!texts)
        return false;
    size_t count = 0;
    for (int64_t code = 0; code < bl_dictionary_size(dictionary); code++)
        if (uses[code] >= least)
            texts[count++] = bl_dictionary_text(dictionary, code).first;
    qsort(texts, count, sizeof *texts, compare_texts);
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++)
        fits = bl_dictionary_add(pool, out, bl_span_of(texts[i])) >= 0;
    bl_pool_drop(pool, texts);
    return fits;
}

int32_t *bl_dictionary_map(bl_pool *pool, const bl_dictionary *from, const bl_dictionary *to)
{
    int32_t *codes = BL_NEW(pool, int32_t, bl_dictionary_size(from));
    for (int64_t code = 0; codes && code < bl_dictionary_size(from); code++)
        codes[code] = bl_dictionary_find(to, bl_dictionary_text(from, code));
    return codes;
}
