/* The CPU back end: memory, threads, and the choice of instruction set. */
#include "cpu/parallel.h"

#include <math.h>
#include <omp.h>
#include <pmmintrin.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DECLARE_TABLES(isa) \
    extern bl_kernel *const bl_kernels_##isa##_32[], *const bl_kernels_##isa##_64[]
#define INSTRUCTION_SET(isa, level)                      \
    {                                                    \
#isa, __builtin_cpu_supports(level),             \
        {                                                \
            bl_kernels_##isa##_32, bl_kernels_##isa##_64 \
        }                                                \
    }

DECLARE_TABLES(avx512);
DECLARE_TABLES(avx2);
DECLARE_TABLES(baseline);

typedef struct {
    unsigned callers_mode; /* the floating-point mode to give back */
    double together_from;  /* the end of the last long wait for a thread, or of working alone */
} cpu_state;

static bl_status refuse(bl_error *err, bl_status status, const char *message)
{
    if (err) {
        err->status = status;
        snprintf(err->message, sizeof err->message, "%s", message);
    }
    return status;
}

static bl_status cpu_open(bl_device *device, bl_error *err)
{
    const struct {
        const char *name;
        bool supported;
        bl_kernel *const *tables[2];
    } sets[] = {
#ifdef BL_BUILT_AVX512
        INSTRUCTION_SET(avx512, "avx512vl"),
#endif
#ifdef BL_BUILT_AVX2
        INSTRUCTION_SET(avx2, "avx2"),
#endif
#ifdef BL_BUILT_BASELINE
        INSTRUCTION_SET(baseline, "sse2"),
#endif
    };
    const char *wanted = getenv("BILEVEL_ISA");
    for (size_t i = 0; i < sizeof sets / sizeof *sets && !device->kernels; i++)
        if (sets[i].supported && (!wanted || !*wanted || strcmp(wanted, sets[i].name) == 0)) {
            device->kernels = sets[i].tables[device->precision];
            snprintf(device->name, sizeof device->name, "cpu (%s)", sets[i].name);
        }
    if (!device->kernels)
        return refuse(err, BL_ERR_CONFIG,
                      "BILEVEL_ISA must be one of avx512, avx2 and baseline that this processor "
                      "and this build both have");
    if (device->threads <= 0)
        device->threads = omp_get_max_threads();
    device->state = calloc(1, sizeof(cpu_state));
    return device->state ? BL_OK : refuse(err, BL_ERR_MEMORY, "no memory to start a run");
}

static void cpu_close(bl_device *device)
{
    free(device->state);
}

/* Large arrays get huge pages, since gathers are otherwise bound by address translation. Under ASan
 * all come from the heap, which it watches. */
#ifdef __SANITIZE_ADDRESS__
#define MAPPED_BYTES SIZE_MAX
#else
#define MAPPED_BYTES ((size_t)1 << 19)
#endif
#define HUGE_PAGE ((size_t)2 << 20)
#define COLOURS 16
#define COLOUR_BYTES ((size_t)4096 + 256)

static size_t mapped_size(size_t bytes)
{
    return (bytes + COLOURS * COLOUR_BYTES + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

static void *cpu_alloc(bl_device *device, size_t bytes)
{
    (void)device;
    if (bytes < MAPPED_BYTES) {
        void *memory = NULL;
        return posix_memalign(&memory, 64, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
    }
    const size_t size = mapped_size(bytes);
    char *map =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED)
        return NULL;
    const size_t lead = -(uintptr_t)map % HUGE_PAGE;
    if (lead > 0)
        munmap(map, lead);
    munmap(map + lead + size, HUGE_PAGE - lead);
    /* A last page that is mostly empty stays small. */
    madvise(map + lead, (bytes + 3 * HUGE_PAGE / 4) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    /* Arrays that are walked together must not fall on the same cache sets. */
    static atomic_uint colour;
    return map + lead + colour++ % COLOURS * COLOUR_BYTES;
}

static void cpu_release(bl_device *device, void *memory, size_t bytes)
{
    (void)device;
    if (bytes < MAPPED_BYTES)
        free(memory);
    else
        munmap((char *)memory - (uintptr_t)memory % HUGE_PAGE, mapped_size(bytes));
}

static bl_status cpu_copy(bl_device *device, void *to, const void *from, size_t bytes,
                          bl_error *err)
{
    (void)device, (void)err;
    memcpy(to, from, bytes);
    return BL_OK;
}

/* Subnormals are a hundred times slower, and decaying iterates are full of them. */
static unsigned flush_subnormals(void)
{
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
}

static void cpu_enter(bl_device *device)
{
    ((cpu_state *)device->state)->callers_mode = flush_subnormals();
}

static void cpu_leave(bl_device *device)
{
    _mm_setcsr(((cpu_state *)device->state)->callers_mode);
}

static bl_status cpu_wait(bl_device *device, bl_error *err)
{
    (void)device, (void)err;
    return BL_OK;
}

/* A thread that another process has pushed off its core holds the rest up for a whole time slice,
 * as they set out or as they end. When such waits take a third of the time, the caller's thread
 * works alone for a while. */
static void note_wait(cpu_state *state, double start, double busy)
{
    const double now = omp_get_wtime(), wait = now - start - busy;
    if (wait < 1e-3 || wait < 2 * busy)
        return;
    const bool frequent = start - state->together_from < 2 * wait;
    state->together_from = frequent ? now + fmin(16 * wait, 0.1) : now;
}

/* Each thread starts on its own stretch of the tasks, so that it meets the same data in its cache
 * at every step, and then helps with the others' stretches. */
void bl_cpu_spread(const bl_device *device, bl_tasks *tasks, const void *context, int64_t count,
                   double task_work)
{
    cpu_state *state = device->state;
    const double start = omp_get_wtime();
    if (start < state->together_from) {
        tasks(context, 0, count, 0);
        return;
    }
    const double worthwhile = 2 * (double)count * task_work / BL_CPU_PARALLEL_WORK;
    const int threads = (int)bl_min_int(bl_min_int(device->threads, count),
                                        worthwhile < 1e9 ? (int64_t)worthwhile : count);
    const int64_t chunks = worthwhile < 16 * threads ? 2 * (int64_t)worthwhile : 32 * threads;
    const int64_t chunk = bl_max_int(1, count / chunks);
    struct {
        _Alignas(64) atomic_int_fast64_t next;
        int64_t end;
    } stretches[threads];
    for (int t = 0; t < threads; t++) {
        atomic_init(&stretches[t].next, count * t / threads);
        stretches[t].end = count * (t + 1) / threads;
    }
    double busy = 0;
#pragma omp parallel num_threads(threads)
    {
        const int thread = omp_get_thread_num();
        const double begun = thread == 0 ? omp_get_wtime() : 0;
        const unsigned mode = flush_subnormals();
        for (int turn = 0; turn < threads; turn++) {
            const int t = (thread + turn) % threads;
            const int64_t end = stretches[t].end;
            for (int64_t first; (first = atomic_fetch_add(&stretches[t].next, chunk)) < end;)
                tasks(context, first, bl_min_int(first + chunk, end), thread);
        }
        _mm_setcsr(mode);
        if (thread == 0)
            busy = omp_get_wtime() - begun;
    }
    note_wait(state, start, busy);
}

const bl_backend bl_cpu_backend = {
    .abi = BL_BACKEND_ABI,
    .open = cpu_open,
    .close = cpu_close,
    .alloc = cpu_alloc,
    .release = cpu_release,
    .upload = cpu_copy,
    .download = cpu_copy,
    .enter = cpu_enter,
    .leave = cpu_leave,
    .wait = cpu_wait,
};
