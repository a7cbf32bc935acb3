/* A block's threads as fibres. Each runs until it must wait for others, and a warp runs until all
 * its lanes wait for the block, so that a missing barrier shows as stale or poisoned data. Blocks,
 * warps and lanes take their turns in an order that keeps changing. */
#include "shim.h"

#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <random>

shim_builtins shim_place;

char *const shim_stacks =
    (char *)mmap(nullptr, SHIM_MOST_THREADS *SHIM_STACK_BYTES, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

/* addr2line -fie turns the offsets into names. */
void shim_fail(const char *what)
{
    void *callers[4];
    fprintf(stderr, "CUDA shim: %s (block %u, thread %u)\n", what, blockIdx.x, threadIdx.x);
    backtrace_symbols_fd(callers, backtrace(callers, 4), fileno(stderr));
    abort();
}

/* Saves the callee's registers and the stack pointer, and resumes another stack. swapcontext makes
 * a system call, and is a hundred times slower. */
extern "C" void shim_switch(void **save, void *resume);
asm(R"(
    .pushsection .text
    .type shim_switch, @function
shim_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace
{

constexpr unsigned WARP = 32, SAVED_REGISTERS = 6;
constexpr size_t PAGE = 4096;
constexpr int ALL_ONES = 0xff; /* NaN as a real, and -1 as an index */
constexpr int EXITED = 0;

struct fibre {
    void *stack;
    unsigned mask; /* the lanes that it waits for */
    uint64_t offer;
    int line; /* of the barrier that it waits at, or EXITED */
};

fibre fibres[SHIM_MOST_THREADS], host;
std::minstd_rand dice;

unsigned warps;
void (*kernel_body)(const void *);
const void *kernel_closure;

/* The running warp. Masks have a bit per lane. */
unsigned first_thread, warps_left, ready, exchanging, lane_order;
uint64_t exchanged[WARP];

/* Frees each group of lanes that has come together. A lane that has exited is not waited for. */
void finish_exchanges()
{
    const fibre *lanes = fibres + first_thread;
    memset(exchanged, ALL_ONES, sizeof exchanged);
    for (unsigned unseen = exchanging; unseen;) {
        const unsigned mask = lanes[__builtin_ctz(unseen)].mask;
        unsigned came = 0, gone = 0;
        for (unsigned lane = 0; lane < WARP; lane++) {
            if (exchanging >> lane & 1)
                came |= (unsigned)(lanes[lane].mask == mask) << lane;
            else
                gone |= (unsigned)(lanes[lane].line == EXITED) << lane;
        }
        if ((mask & ~came & ~gone) == 0)
            ready |= came;
        unseen &= ~came;
    }
    if (!ready)
        shim_fail("a warp shuffle waits for a lane that does not come");
    for (unsigned lane = 0; lane < WARP; lane++)
        if (ready >> lane & 1)
            exchanged[lane] = lanes[lane].offer;
    exchanging &= ~ready;
}

void start_round()
{
    warps_left = warps;
    first_thread = (unsigned)(dice() % warps) * WARP;
    lane_order = dice() % (2 * WARP);
}

/* False once every thread has exited. */
bool pass_barrier()
{
    for (unsigned thread = 1; thread < blockDim.x; thread++)
        if (fibres[thread].line != fibres[0].line) {
            fprintf(stderr, "threads 0 and %u wait at lines %d and %d, where 0 is the exit\n",
                    thread, fibres[0].line, fibres[thread].line);
            shim_fail("not all threads reach the same __syncthreads");
        }
    shim_note_barrier();
    start_round();
    return fibres[0].line != EXITED;
}

fibre *next_fibre()
{
    if (!ready && exchanging)
        finish_exchanges();
    if (!ready) {
        if (warps_left == 0 && !pass_barrier())
            return &host;
        warps_left--;
        first_thread = (first_thread / WARP + (lane_order < WARP ? 1 : warps - 1)) % warps * WARP;
        ready = ~0U;
    }
    const unsigned turn = lane_order % WARP;
    const unsigned rotated = ready >> turn | ready << (-turn % WARP);
    const unsigned lane =
        (turn + (lane_order < WARP ? __builtin_ctz(rotated) : 31 - __builtin_clz(rotated))) % WARP;
    ready &= ~(1U << lane);
    threadIdx.x = first_thread + lane;
    return &fibres[threadIdx.x];
}

void yield(fibre *self)
{
    const fibre *next = next_fibre();
    if (next != self)
        shim_switch(&self->stack, next->stack);
}

/* A fibre never ends, so ASan never finds a stack that was left half unwound. */
void serve()
{
    for (;;) {
        kernel_body(kernel_closure);
        __syncthreads(EXITED);
    }
}

void *new_stack(unsigned thread)
{
    char *low = shim_stacks + thread * SHIM_STACK_BYTES;
    if (mprotect(low + PAGE, SHIM_STACK_BYTES - PAGE, PROT_READ | PROT_WRITE) != 0)
        shim_fail("no memory for a stack");
    /* Staggered, to spread the stacks over the cache. */
    void **entry = (void **)(low + SHIM_STACK_BYTES - (size_t)(thread % 64) * 448) - 2;
    *entry = (void *)serve;
    return entry - SAVED_REGISTERS;
}

/* The program's thread-local variables are the kernels' static shared memory, and nothing else. */
int prepare_static_shared(dl_phdr_info *program, size_t, void *)
{
    for (int i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_TLS) {
            memset(program->dlpi_tls_data, ALL_ONES, program->dlpi_phdr[i].p_memsz);
            shim_watch(program->dlpi_tls_data, program->dlpi_phdr[i].p_memsz, true);
        }
    return 1;
}

} // namespace

void __syncthreads(int line)
{
    fibre *self = &fibres[threadIdx.x];
    self->line = line;
    yield(self);
}

uint64_t shim_exchange(unsigned mask, uint64_t offer, unsigned from)
{
    const unsigned own = 1U << threadIdx.x % WARP;
    if (!(mask & own))
        shim_fail("a lane is not in the mask that it passes");
    fibre *self = &fibres[threadIdx.x];
    self->mask = mask;
    self->offer = offer;
    exchanging |= own;
    yield(self);
    return exchanged[from];
}

void shim_run_grid(const cudaLaunchConfig_t &config, void (*body)(const void *),
                   const void *closure)
{
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    threadIdx = dim3(0, 0, 0);
    warps = blockDim.x / WARP;
    kernel_body = body;
    kernel_closure = closure;
    for (unsigned thread = 0; thread < blockDim.x; thread++)
        if (!fibres[thread].stack)
            fibres[thread].stack = new_stack(thread);
    dl_iterate_phdr(prepare_static_shared, nullptr);
    shim_dynamic_shared = malloc(config.dynamicSmemBytes);
    if (config.dynamicSmemBytes > 0)
        shim_watch(shim_dynamic_shared, config.dynamicSmemBytes, true);

    const uint64_t blocks = (uint64_t)gridDim.x * gridDim.y, start = dice() % blocks;
    const bool backward = dice() % 2;
    for (uint64_t turn = 0; turn < blocks; turn++) {
        const uint64_t block = (start + (backward ? blocks - turn : turn)) % blocks;
        blockIdx = dim3((unsigned)(block % gridDim.x), (unsigned)(block / gridDim.x), 0);
        memset(shim_dynamic_shared, ALL_ONES, config.dynamicSmemBytes);
        shim_note_block();
        start_round();
        yield(&host);
    }
    if (config.dynamicSmemBytes > 0)
        shim_unwatch(shim_dynamic_shared);
    free(shim_dynamic_shared);
}
