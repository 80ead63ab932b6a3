/* The soak's program for mpirun --ft: resilient SEED RANKS respawn|shrink
 *
 * It takes steps until there is a file "stop", and recovers from any death at any time. Each step
 * is one kind of communication, and whatever returns success must have the right answer. */
#include "check.h"

#include <stdbool.h>
#include <unistd.h>

enum { MOST_RANKS = 8, MOST_COUNT = 40000, STEPS_PER_AGREEMENT = 4 };

static int in[MOST_RANKS * MOST_COUNT], out[MOST_RANKS * MOST_COUNT];
static MPI_Comm comm;
static int count, salt, tag; /* Of the current step. */

static bool works(int code)
{
    int class;
    MPI_Error_class(code, &class);
    if (class != MPIX_ERR_PROC_FAILED && class != MPIX_ERR_REVOKED)
        CHECK_ERROR(code, MPI_SUCCESS, "");
    return class == MPI_SUCCESS;
}

static int value(int of_rank, int at)
{
    return salt + 1000 * of_rank + at;
}

static void check_block(const int *block, int of_rank, int first)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(block[i], value(of_rank, first + i));
}

static bool check_sums(int code)
{
    for (int i = 0; code == MPI_SUCCESS && i < count; i++)
        CHECK_EQ(in[i], size * value(0, i) + 500 * size * (size - 1));
    return works(code);
}

/* Steps */

static bool ring(void)
{
    int previous = (rank + size - 1) % size;
    if (!works(MPI_Sendrecv(out, count, MPI_INT, (rank + 1) % size, tag, in, count, MPI_INT,
                            previous, tag, comm, MPI_STATUS_IGNORE)))
        return false;
    check_block(in, previous, 0);
    return true;
}

static bool wildcards(void)
{
    MPI_Status status;
    if (rank != salt % size)
        return works(MPI_Ssend(out, count, MPI_INT, salt % size, tag, comm));
    for (int i = 1; i < size; i++) {
        if (!works(MPI_Recv(in, count, MPI_INT, MPI_ANY_SOURCE, tag, comm, &status)))
            return false;
        check_block(in, status.MPI_SOURCE, 0);
    }
    return true;
}

static bool allreduce(void)
{
    return check_sums(MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm));
}

static bool iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(out, in, count, MPI_INT, MPI_SUM, comm, &request);
    return check_sums(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static bool bcast(void)
{
    if (!works(MPI_Bcast(out, count, MPI_INT, salt % size, comm)))
        return false;
    check_block(out, salt % size, 0);
    return true;
}

static bool allgather(void)
{
    if (!works(MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, comm)))
        return false;
    for (long from = 0; from < size; from++)
        check_block(in + from * count, (int)from, 0);
    return true;
}

static bool alltoall(void)
{
    if (!works(MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, comm)))
        return false;
    for (long from = 0; from < size; from++)
        check_block(in + from * count, (int)from, rank * count);
    return true;
}

static bool split(void)
{
    MPI_Comm reversed;
    if (!works(MPI_Comm_split(comm, 0, -rank, &reversed)))
        return false;
    bool worked = check_sums(MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, reversed));
    MPI_Comm_free(&reversed);
    return worked;
}

/* Returns whether the window's first int has gone up by one, under a lock. */
static bool increment(int target, MPI_Win win)
{
    int one = 1, before;
    if (!works(MPI_Win_lock(salt % 3 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win)))
        return false;
    bool worked = works(MPI_Fetch_and_op(&one, &before, MPI_INT, target, 0, MPI_SUM, win));
    return works(MPI_Win_unlock(target, win)) && worked;
}

static bool window(void)
{
    enum { TURNS = 5 };
    static int own;
    int *sum = &own;
    MPI_Win win;
    if (!works(salt % 2 ? MPI_Win_create(sum, sizeof *sum, 1, MPI_INFO_NULL, comm, &win)
                        : MPI_Win_allocate(sizeof *sum, 1, MPI_INFO_NULL, comm, &sum, &win)))
        return false;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    *sum = 0;
    bool worked = works(MPI_Barrier(comm));
    for (int i = 0; worked && i < TURNS * size; i++)
        worked = increment(i % size, win);
    if ((worked = worked && works(MPI_Barrier(comm))))
        CHECK_EQ(*sum, TURNS * size);
    return works(MPI_Win_free(&win)) && worked;
}

static bool interleave(MPI_File file)
{
    MPI_Datatype mine;
    MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &mine);
    MPI_Type_commit(&mine);
    int code = MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, mine, "native",
                                 MPI_INFO_NULL);
    MPI_Type_free(&mine);
    if (!works(code) ||
        !works(MPI_File_write_at_all(file, 0, out, count, MPI_INT, MPI_STATUS_IGNORE)) ||
        !works(MPI_File_read_at_all(file, 0, in, count, MPI_INT, MPI_STATUS_IGNORE)))
        return false;
    check_block(in, rank, 0);
    return true;
}

static bool file(void)
{
    MPI_File handle;
    if (!works(
            MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &handle)))
        return false;
    bool worked = interleave(handle);
    return works(MPI_File_close(&handle)) && worked;
}

static bool take_step(uint64_t *state)
{
    static bool (*const steps[])(void) = {ring,      ring,  wildcards,  allreduce,
                                          allreduce, bcast, iallreduce, allgather,
                                          alltoall,  split, window,     file};
    static const int counts[] = {1, 1, 20, 300, 5000, MOST_COUNT};
    count = counts[random_below(state, LENGTH(counts))];
    salt = (int)random_below(state, 30000);
    for (int i = 0; i < size * count; i++)
        out[i] = value(rank, i);
    return steps[random_below(state, LENGTH(steps))]();
}

/* Recovery */

static void use(MPI_Comm next)
{
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
    comm = next;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
}

/* Returns whether both groups now use one communicator. */
static bool merge(MPI_Comm inter, bool high)
{
    MPI_Comm whole;
    int merged = works(MPI_Intercomm_merge(inter, high, &whole)), unused = 0;
    /* Only a death fails a merge, and the agreement tells every rank alike of any death. */
    bool everywhere = works(MPIX_Comm_agree(inter, &unused));
    CHECK(merged || !everywhere);
    MPI_Comm_free(&inter);
    if (everywhere)
        use(whole);
    else if (merged)
        MPI_Comm_free(&whole);
    return everywhere;
}

static bool respawn(char **argv, int missing)
{
    MPI_Comm children;
    int spawned = works(MPI_Comm_spawn(argv[0], argv + 1, missing, MPI_INFO_NULL, 0, comm,
                                       &children, MPI_ERRCODES_IGNORE));
    int everywhere = spawned;
    works(MPIX_Comm_agree(comm, &everywhere));
    if (spawned && !everywhere)
        MPI_Comm_free(&children);
    return everywhere && merge(children, false);
}

static void recover(char **argv)
{
    int wanted = strcmp(argv[3], "respawn") == 0 ? (int)strtol(argv[2], NULL, 10) : 0;
    do {
        MPI_Comm survivors;
        CHECK_ERROR(MPIX_Comm_shrink(comm, &survivors), MPI_SUCCESS, "");
        use(survivors);
    } while (size < wanted && !respawn(argv, wanted - size));
}

static void work(char **argv)
{
    enum { WORKED = 1, GOING_ON = 2 };
    uint64_t seed = strtoull(argv[1], NULL, 10), state = seed;
    for (int flag = GOING_ON; flag != WORKED;) {
        bool worked = true;
        for (tag = 0; worked && tag < STEPS_PER_AGREEMENT; tag++)
            worked = take_step(&state);
        if (!worked)
            MPIX_Comm_revoke(comm);
        flag = (worked ? WORKED : 0) | (access("stop", F_OK) == 0 ? 0 : GOING_ON);
        if (works(MPIX_Comm_agree(comm, &flag)) && flag & WORKED)
            continue;
        recover(argv);
        state = seed;
        flag = GOING_ON;
    }
    printf("finished among %d\n", size);
}

int main(int argc, char **argv)
{
    MPI_Comm first;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", getpid());
    MPI_Init(&argc, &argv);
    comm = MPI_COMM_NULL;
    MPI_Comm_get_parent(&first);
    if (first == MPI_COMM_NULL) {
        MPI_Comm_dup(WORLD, &first);
        use(first);
    } else {
        MPI_Comm_set_errhandler(first, MPI_ERRORS_RETURN);
        merge(first, true);
    }
    if (comm != MPI_COMM_NULL)
        work(argv);
    MPI_Finalize();
    return 0;
}
