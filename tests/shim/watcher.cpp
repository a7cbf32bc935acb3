/* Checks every load and store of a kernel. The kernels are compiled for ThreadSanitizer, but linked
 * with these hooks in place of its library, so a race shows whatever the order of the threads. */
#include "shim.h"

#include <stdlib.h>

#include <map>

namespace
{

constexpr unsigned WORD = 4, SEVERAL = 0xfff, PAGE_BITS = 12, REMEMBERED = 1024;

/* Time goes on at each barrier, block and grid. */
uint64_t now, block_began, grid_began;

struct touch {
    uint64_t when : 52, thread : 12;
};

struct history {
    touch written, read;
};

struct region {
    uintptr_t begin, bytes;
    bool shared;
    history *words;
};

/* Never destroyed, since a test may free its plans at exit. */
auto &regions = *new std::map<uintptr_t, region, std::greater<>>;
const region *remembered[REMEMBERED]; /* by page */
region parameters;

bool holds(const region &within, uintptr_t address, size_t bytes)
{
    return address >= within.begin && address + bytes <= within.begin + within.bytes;
}

const region *region_of(uintptr_t address, size_t bytes)
{
    const region *&last = remembered[(address >> PAGE_BITS) % REMEMBERED];
    if (last && holds(*last, address, bytes))
        return last;
    const auto found = regions.lower_bound(address);
    last =
        found != regions.end() && holds(found->second, address, bytes) ? &found->second : nullptr;
    return last;
}

/* Whether no barrier and no launch lies between the earlier touch and the running thread's. */
bool races(touch earlier, bool shared)
{
    if (earlier.when >= block_began)
        return earlier.when == now && earlier.thread != threadIdx.x;
    return earlier.when >= grid_began && !shared;
}

void check_word(history &word, bool shared, bool writes)
{
    if (races(word.written, shared))
        shim_fail("a race: another thread has written this word");
    const bool others_read = races(word.read, shared);
    if (writes && others_read)
        shim_fail("a race: another thread has read this word");
    if (others_read)
        word.read.thread = SEVERAL;
    else
        (writes ? word.written : word.read) = {now, threadIdx.x & SEVERAL};
}

void check(const void *memory, size_t bytes, bool writes)
{
    const uintptr_t address = (uintptr_t)memory;
    if (address - (uintptr_t)&shim_place < sizeof shim_place || shim_on_fibre_stack(memory) ||
        !shim_on_fibre_stack(__builtin_frame_address(0)) || holds(parameters, address, bytes))
        return;
    const region *within = region_of(address, bytes);
    if (!within)
        shim_fail("a kernel touches memory that is the host's, freed, or past an array");
    const uintptr_t offset = address - within->begin;
    for (uintptr_t word = offset / WORD; word * WORD < offset + bytes; word++)
        check_word(within->words[word], within->shared, writes);
}

} // namespace

void shim_watch(const void *memory, size_t bytes, bool shared)
{
    const uintptr_t begin = (uintptr_t)memory;
    if (!regions.count(begin))
        regions[begin] = {begin, bytes, shared,
                          (history *)calloc(bytes / WORD + 1, sizeof(history))};
}

void shim_unwatch(const void *memory)
{
    if (const auto gone = regions.extract((uintptr_t)memory))
        free(gone.mapped().words);
    std::fill_n(remembered, REMEMBERED, nullptr);
}

bool shim_watches(const void *memory, size_t bytes)
{
    const region *within = region_of((uintptr_t)memory, bytes);
    return within && !within->shared;
}

void shim_note_grid(const void *closure, size_t bytes)
{
    parameters = {(uintptr_t)closure, bytes};
    grid_began = ++now;
}

void shim_note_block()
{
    block_began = ++now;
}

void shim_note_barrier()
{
    now++;
}

#define HOOKS(bytes)                                        \
    extern "C" void __tsan_read##bytes(const void *memory)  \
    {                                                       \
        check(memory, bytes, false);                        \
    }                                                       \
    extern "C" void __tsan_write##bytes(const void *memory) \
    {                                                       \
        check(memory, bytes, true);                         \
    }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

extern "C" void __tsan_read_range(const void *memory, size_t bytes)
{
    check(memory, bytes, false);
}

extern "C" void __tsan_write_range(const void *memory, size_t bytes)
{
    check(memory, bytes, true);
}

#define UNUSED_HOOK(name)           \
    extern "C" void __tsan_##name() \
    {                               \
    }
UNUSED_HOOK(init)
UNUSED_HOOK(func_entry)
UNUSED_HOOK(func_exit)
UNUSED_HOOK(vptr_update)
