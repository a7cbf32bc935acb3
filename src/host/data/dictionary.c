#include "data/dictionary.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 16 };

/* Open addressing, at most half full. Most words are settled by their slot alone. */
typedef struct bl_slot {
    uint64_t head; /* all of a text of up to 8 bytes, and part of a longer one */
    uint32_t hash; /* odd for a longer one */
    int32_t entry; /* the code plus 1; 0: free */
} slot;

static slot key_of(bl_span text)
{
    const uint64_t mixer = 0x9E3779B97F4A7C15;
    uint64_t head = 0, hash = (uint64_t)bl_span_size(text);
    const bool longer = hash > sizeof head;
    for (; bl_span_size(text) > (int64_t)sizeof head; text.first += sizeof head) {
        memcpy(&head, text.first, sizeof head);
        hash = (hash ^ head) * mixer;
        hash ^= hash >> 32;
    }
    for (const char *at = text.first; at < text.last; at++)
        head = head << 8 | (uint8_t)*at;
    hash = (hash * mixer ^ head) * mixer;
    hash = (hash ^ hash >> 32) * mixer;
    return (slot){head, ((uint32_t)(hash >> 32) & ~1U) | longer};
}

static int64_t home_of(slot key, int64_t slot_count)
{
    return key.hash / 2 & (slot_count - 1);
}

/* The slot that holds `text`, or the free one where it belongs. */
static slot *probe(const bl_dictionary *dictionary, bl_span text, slot key)
{
    const int64_t count = dictionary->slot_count;
    for (int64_t place = home_of(key, count);; place = (place + 1) & (count - 1)) {
        slot *at = &dictionary->slots[place];
        if (!at->entry || (at->hash == key.hash && at->head == key.head &&
                           (key.hash % 2 == 0 ||
                            bl_span_equal(bl_dictionary_text(dictionary, at->entry - 1), text))))
            return at;
    }
}

static bool double_slots(bl_pool *pool, bl_dictionary *dictionary)
{
    const int64_t count = dictionary->slot_count ? 2 * dictionary->slot_count : FIRST_SLOTS;
    slot *slots = BL_NEW(pool, slot, count);
    if (!slots)
        return false;
    for (int64_t i = 0; i < dictionary->slot_count; i++) {
        const slot moved = dictionary->slots[i];
        if (!moved.entry)
            continue;
        int64_t place = home_of(moved, count);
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
    return dictionary->slots ? probe(dictionary, text, key_of(text))->entry - 1 : -1;
}

int32_t bl_dictionary_append(bl_pool *pool, bl_dictionary *dictionary, bl_span text)
{
    const int64_t count = bl_dictionary_size(dictionary), size = bl_span_size(text);
    if (count == INT32_MAX || !BL_RESERVE(pool, dictionary->letters, size + 1) ||
        !BL_PUSH(pool, dictionary->ends, dictionary->letters.count + size + 1))
        return -1;
    char *copy = dictionary->letters.items + dictionary->letters.count;
    memcpy(copy, text.first, (size_t)size);
    copy[size] = '\0';
    dictionary->letters.count += size + 1;
    return (int32_t)count;
}

int32_t bl_dictionary_add(bl_pool *pool, bl_dictionary *dictionary, bl_span text)
{
    if (2 * bl_dictionary_size(dictionary) >= dictionary->slot_count &&
        !double_slots(pool, dictionary))
        return -1;
    slot key = key_of(text), *at = probe(dictionary, text, key);
    if (!at->entry) {
        key.entry = bl_dictionary_append(pool, dictionary, text) + 1;
        *at = key;
    }
    return at->entry - 1;
}

int32_t *bl_dictionary_settle(bl_pool *pool, bl_dictionary *dictionary)
{
    enum { AHEAD = 16 }; /* slots on their way from memory */
    const int64_t size = bl_dictionary_size(dictionary);
    int64_t count = FIRST_SLOTS;
    while (count <= 2 * size)
        count *= 2;
    int32_t *firsts = BL_NEW(pool, int32_t, size);
    slot *slots = BL_NEW_LARGE(pool, slot, count), keys[AHEAD];
    if (!firsts || !slots)
        return NULL;
    bl_pool_drop(pool, dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = count;
    for (int64_t next = 0; next < size + AHEAD; next++) {
        slot *key = &keys[next % AHEAD];
        if (next >= AHEAD) {
            const int32_t code = (int32_t)(next - AHEAD);
            slot *at = probe(dictionary, bl_dictionary_text(dictionary, code), *key);
            if (!at->entry)
                *at = (slot){key->head, key->hash, code + 1};
            firsts[code] = at->entry - 1;
        }
        if (next < size) {
            *key = key_of(bl_dictionary_text(dictionary, next));
            __builtin_prefetch(&slots[home_of(*key, count)]);
        }
    }
    return firsts;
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
