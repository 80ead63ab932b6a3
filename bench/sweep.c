/* Times one operation at many sizes, on any MPI. bench/sweep runs it.
 *
 * usage: sweep OPERATION BUFFERS BYTES...      Rank 0 prints "BYTES MICROSECONDS" for each size.
 *
 * BYTES is a multiple of 8: one message, or one rank's block. BUFFERS is one of
 *
 *     reused    the same memory each time, of which only the last item changes
 *     written   the same memory, which the sender fills and the receiver reads each time
 *     cold      other memory each time, out of more than the caches hold
 */
#include "bench/timing.h"

#include <string.h>

enum { COLD_BYTES_OF_ALL = 256 << 20, SAMPLES = 3 };
static const double SAMPLE_SECONDS = 0.002;

static enum buffers { REUSED, WRITTEN, COLD, BUFFER_KINDS } buffers;
static double *outs, *ins;
static size_t arena_items;

/* One run of an operation. Each block that a rank sends ends in `mark` plus its own rank. */
struct turn {
    double *out, *in;
    int count, root;
    double mark;
};

static void fill(const struct turn *turn, double *to, int blocks)
{
    if (buffers == WRITTEN)
        memset(to, 0, (size_t)blocks * (size_t)turn->count * sizeof *to);
    for (int block = 1; block <= blocks && turn->count > 0; block++)
        to[block * turn->count - 1] = turn->mark + rank;
}

/* Checks that the last of the blocks that arrived ends in `last`. */
static void expect(const struct turn *turn, int blocks, double last)
{
    int items = blocks * turn->count;
    double first_of_lines = 0;
    for (int i = 0; buffers == WRITTEN && i < items; i += 8)
        first_of_lines += turn->in[i];
    CHECK(first_of_lines >= 0 && (items == 0 || turn->in[items - 1] == last));
}

static double sum_of_marks(const struct turn *turn)
{
    return size * turn->mark + size * (size - 1) / 2.0;
}

/* One message, between the two ranks of each pair in turn. */
static void pingpong(const struct turn *turn)
{
    int peer = rank ^ 1;
    if (peer == size)
        return;
    if (rank % 2 == (long)turn->mark % 2) {
        fill(turn, turn->out, 1);
        MPI_Send(turn->out, turn->count, MPI_DOUBLE, peer, 0, WORLD);
    } else {
        MPI_Recv(turn->in, turn->count, MPI_DOUBLE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        expect(turn, 1, turn->mark + peer);
    }
}

static void shift(const struct turn *turn)
{
    int left = (rank + size - 1) % size;
    fill(turn, turn->out, 1);
    MPI_Sendrecv(turn->out, turn->count, MPI_DOUBLE, (rank + 1) % size, 0, turn->in, turn->count,
                 MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
    expect(turn, 1, turn->mark + left);
}

static void bcast(const struct turn *turn)
{
    if (rank == turn->root)
        fill(turn, turn->in, 1);
    MPI_Bcast(turn->in, turn->count, MPI_DOUBLE, turn->root, WORLD);
    expect(turn, 1, turn->mark + turn->root);
}

static void reduce(const struct turn *turn)
{
    fill(turn, turn->out, 1);
    MPI_Reduce(turn->out, turn->in, turn->count, MPI_DOUBLE, MPI_SUM, turn->root, WORLD);
    if (rank == turn->root)
        expect(turn, 1, sum_of_marks(turn));
}

static void allreduce(const struct turn *turn)
{
    fill(turn, turn->out, 1);
    MPI_Allreduce(turn->out, turn->in, turn->count, MPI_DOUBLE, MPI_SUM, WORLD);
    expect(turn, 1, sum_of_marks(turn));
}

static void gather(const struct turn *turn)
{
    fill(turn, turn->out, 1);
    MPI_Gather(turn->out, turn->count, MPI_DOUBLE, turn->in, turn->count, MPI_DOUBLE, turn->root,
               WORLD);
    if (rank == turn->root)
        expect(turn, size, turn->mark + size - 1);
}

static void scatter(const struct turn *turn)
{
    if (rank == turn->root)
        fill(turn, turn->out, size);
    MPI_Scatter(turn->out, turn->count, MPI_DOUBLE, turn->in, turn->count, MPI_DOUBLE, turn->root,
                WORLD);
    expect(turn, 1, turn->mark + turn->root);
}

static void allgather(const struct turn *turn)
{
    fill(turn, turn->out, 1);
    MPI_Allgather(turn->out, turn->count, MPI_DOUBLE, turn->in, turn->count, MPI_DOUBLE, WORLD);
    expect(turn, size, turn->mark + size - 1);
}

static void alltoall(const struct turn *turn)
{
    fill(turn, turn->out, size);
    MPI_Alltoall(turn->out, turn->count, MPI_DOUBLE, turn->in, turn->count, MPI_DOUBLE, WORLD);
    expect(turn, size, turn->mark + size - 1);
}

static const struct operation {
    const char *name;
    void (*run)(const struct turn *turn);
    int block_for_each_rank;
} OPERATIONS[] =
    {
        {"pingpong", pingpong, 0}, {"shift", shift, 0},         {"bcast", bcast, 0},
        {"reduce", reduce, 0},     {"allreduce", allreduce, 0}, {"gather", gather, 1},
        {"scatter", scatter, 1},   {"allgather", allgather, 1}, {"alltoall", alltoall, 1},
},
  *operation;

static size_t items_touched(int bytes)
{
    return (size_t)bytes / sizeof(double) * (size_t)(operation->block_for_each_rank ? size : 1);
}

/* The root rotates, so that operations cannot pile up behind a root that runs ahead. */
static void repeat(int bytes, int reps)
{
    enum { PAGE_AND_LINE_ITEMS = 512 + 8 }; /* A stride that prefetchers do not follow. */
    static size_t at;
    size_t items = items_touched(bytes);
    for (int i = 0; i < reps; i++) {
        at = buffers == COLD ? (at + items) / 8 * 8 + PAGE_AND_LINE_ITEMS : 0;
        if (at + items > arena_items)
            at = 0;
        operation->run(
            &(struct turn){outs + at, ins + at, bytes / (int)sizeof(double), i % size, i});
    }
}

static double *create_arena(void)
{
    void *arena = NULL;
    CHECK(posix_memalign(&arena, 4096, arena_items * sizeof(double)) == 0);
    return memset(arena, 0, arena_items * sizeof(double));
}

static int parse(int argc, char **argv)
{
    static const char *const names[BUFFER_KINDS] = {"reused", "written", "cold"};
    for (size_t i = 0; argc > 3 && i < sizeof OPERATIONS / sizeof *OPERATIONS; i++)
        if (strcmp(OPERATIONS[i].name, argv[1]) == 0)
            operation = &OPERATIONS[i];
    while (operation && buffers < BUFFER_KINDS && strcmp(names[buffers], argv[2]) != 0)
        buffers++;
    return operation && buffers < BUFFER_KINDS;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (!parse(argc, argv)) {
        fprintf(stderr, "usage: sweep OPERATION reused|written|cold BYTES...\n");
        MPI_Abort(WORLD, 2);
    }
    arena_items = buffers == COLD ? COLD_BYTES_OF_ALL / sizeof(double) / (size_t)size : 1;
    for (int i = 3; i < argc; i++)
        if (items_touched(atoi(argv[i])) > arena_items)
            arena_items = items_touched(atoi(argv[i]));
    outs = create_arena();
    ins = create_arena();
    for (int i = 3; i < argc; i++) {
        double microseconds = median_microseconds(repeat, atoi(argv[i]), SAMPLES, SAMPLE_SECONDS);
        if (rank == 0)
            printf("%s %.4f\n", argv[i], microseconds);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
