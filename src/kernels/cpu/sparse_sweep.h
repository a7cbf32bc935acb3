/* Products of sparse lines with classes, which are taken a sweep at a time: one panel, and with the
 * last whole panel also the narrow one behind it. */
#pragma once

#include "math/wide.h"

enum { PANEL = BL_SPARSE_PANEL };

typedef struct {
    int64_t first; /* class */
    int whole;     /* PANEL or 0 */
    int narrow;    /* the width of the narrow panel, or 0 */
} sweep;

static int64_t sweeps_in(int64_t width)
{
    return bl_max_int(width / PANEL, 1);
}

static sweep sweep_of(int64_t width, int64_t number)
{
    return (sweep){number * PANEL, width >= PANEL ? PANEL : 0,
                   number + 1 == sweeps_in(width) ? (int)(width % PANEL) : 0};
}

/* One channel's panels in a sweep. */
typedef struct {
    real *whole, *narrow;
} panels;

static panels panels_in(real *matrix, int64_t lines, sweep now)
{
    return (panels){matrix + now.first * lines, matrix + (now.first + now.whole) * lines};
}

static panels lines_on(panels start, sweep now, int64_t lines)
{
    return (panels){start.whole + lines * now.whole, start.narrow + lines * now.narrow};
}

/* Adds each of the runs in [first, last) to its line of sums, for each channel. */
typedef struct {
    const bl_sparse_blocks *matrix; /* without `line`, the runs go to the lines in turn */
    const int32_t *picked;          /* the runs; NULL: their places */
    int64_t first, last;
    int channels;
    panels from[BL_LANES], to[BL_LANES];
} gathering;

/* The reverse: each row adds its residuals, times its entries, to the sums of their features. */
typedef struct {
    bl_sparse_lines matrix;
    const int32_t *picked;
    int64_t first, last;
    int64_t start, end; /* the features that have sums */
    bool squared;
    panels residuals, sums;
} scattering;

enum { WIDES = PANEL / BL_WIDE };

BL_INLINE int64_t index_at(const bl_sparse_blocks *matrix, int64_t entry, bool is_short)
{
    return is_short ? matrix->short_index[entry] : matrix->runs.index[entry];
}

/* One of four neighbouring reals, repeated. Loads are scarce, and one can serve all four. */
#if BL_REAL_BITS == 32 && BL_WIDE_BYTES == 64
#define ONE_OF_FOUR(from, which) \
    _mm512_permute_ps(_mm512_broadcast_f32x4(_mm_loadu_ps(from)), (which)*0x55)
#elif BL_REAL_BITS == 32 && BL_WIDE_BYTES == 32
#define ONE_OF_FOUR(from, which) \
    _mm256_permute_ps(_mm256_broadcast_ps((const __m128 *)(from)), (which)*0x55)
#else
#define ONE_OF_FOUR(from, which) wide_of((from)[which])
#endif

#define NAME(name) name##_0
#define NARROW 0
#include "cpu/sparse_gather.h"
#define NAME(name) name##_1
#define NARROW 1
#include "cpu/sparse_gather.h"
#define NAME(name) name##_2
#define NARROW 2
#include "cpu/sparse_gather.h"
#define NAME(name) name##_4
#define NARROW 4
#include "cpu/sparse_gather.h"
#define NAME(name) name##_8
#define NARROW 8
#include "cpu/sparse_gather.h"

static void gather(const gathering *job, sweep now)
{
    static void (*const by_width[])(const gathering *, bool) = {
        [0] = gather_0, [1] = gather_1, [2] = gather_2, [4] = gather_4, [8] = gather_8};
    if (job->channels > 0)
        by_width[now.narrow](job, now.whole > 0);
}

static void scatter(const scattering *job, sweep now)
{
    static void (*const by_width[])(const scattering *, bool) = {
        [0] = scatter_0, [1] = scatter_1, [2] = scatter_2, [4] = scatter_4, [8] = scatter_8};
    by_width[now.narrow](job, now.whole > 0);
}

static void clear_sums(panels sums, sweep now, int64_t count)
{
    memset(sums.whole, 0, (size_t)(count * now.whole) * sizeof(real));
    memset(sums.narrow, 0, (size_t)(count * now.narrow) * sizeof(real));
}
