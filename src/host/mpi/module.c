/* The ranks of MPI_COMM_WORLD. MPI's default handler ends them all on any error. */
#include "mpi/module.h"

#include <mpi.h>
#include <stdlib.h>

/* MPI moves a long message only while both ends are inside the library. Over TCP, Open MPI hands
 * one of under 64 KiB to the kernel at once, and so it travels while the rank computes. */
enum { PIECE_BYTES = 63 << 10 };

/* MPI itself is one to a process, and so is this. */
static struct {
    bl_ranks ranks;
    MPI_Request *requests;
    int started, capacity;
} world;

static void total(bl_ranks *ranks, bl_total_op op, double *values, int64_t count)
{
    (void)ranks;
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE,
                  op == BL_TOTAL_SUM ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
}

static void broadcast(bl_ranks *ranks, int from, void *bytes, size_t size)
{
    (void)ranks;
    MPI_Bcast(bytes, (int)size, MPI_BYTE, from, MPI_COMM_WORLD);
}

static MPI_Request *next_request(void)
{
    if (world.started == world.capacity) {
        world.capacity = 2 * world.capacity + 64;
        MPI_Request *grown = realloc(world.requests, (size_t)world.capacity * sizeof(MPI_Request));
        if (!grown)
            abort(); /* the launcher then ends the others */
        world.requests = grown;
    }
    return &world.requests[world.started++];
}

static int piece_at(size_t done, size_t size)
{
    return (int)bl_min_int(PIECE_BYTES, (int64_t)(size - done));
}

static void start_sending(bl_ranks *ranks, int to, const void *bytes, size_t size)
{
    (void)ranks;
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        MPI_Isend((const char *)bytes + done, piece_at(done, size), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                  next_request());
}

static void start_receiving(bl_ranks *ranks, int from, void *bytes, size_t size)
{
    (void)ranks;
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        MPI_Irecv((char *)bytes + done, piece_at(done, size), MPI_BYTE, from, 0, MPI_COMM_WORLD,
                  next_request());
}

static void finish(bl_ranks *ranks)
{
    (void)ranks;
    MPI_Waitall(world.started, world.requests, MPI_STATUSES_IGNORE);
    world.started = 0;
}

static bl_ranks *join(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    bl_ranks *ranks = &world.ranks;
    *ranks = (bl_ranks){.total = total,
                        .broadcast = broadcast,
                        .send = start_sending,
                        .receive = start_receiving,
                        .finish = finish};
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks->count);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &ranks->local_rank);
    MPI_Comm_size(machine, &ranks->local_count);
    MPI_Comm_free(&machine);
    return ranks;
}

static void leave(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    free(world.requests);
}

static void abort_all(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

BL_API const bl_mpi_module bl_mpi = {BL_MPI_ABI, join, leave, abort_all};
