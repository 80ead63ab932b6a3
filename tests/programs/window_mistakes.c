/* Uses of windows for --check, on 3 ranks. A comment in angle brackets is part of the finding that
 * names the next line, and any other call must pass. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define PUT(count, target, at) MPI_Put(ones, count, MPI_INT, target, at, count, MPI_INT, win)
#define GET(into, target, at) MPI_Get(&got[into], 1, MPI_INT, target, at, 1, MPI_INT, win)
#define ADD(type, target, at) MPI_Accumulate(zeros, 1, type, target, at, 1, type, MPI_SUM, win)

static const int ones[4] = {1, 1, 1, 1};
static const char zeros[8];
static int rank, got[4], *memory;
static MPI_Win win;

static void between_fences(void)
{
    MPI_Datatype every_other;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (rank > 0)
        MPI_Put(ones, 2, MPI_INT, 0, rank - 1, 1, every_other, win);
    GET(0, 0, 4);
    ADD(rank ? MPI_INT : MPI_UNSIGNED, 0, 5);
    memory[6]++;
    MPI_Win_fence(0, win);
    if (rank == 1)
        /* <both reach bytes 4 to 7 of rank 0 in window #1, with no synchronisation> */
        PUT(2, 0, 0);
    if (rank == 2)
        GET(0, 0, 1);
    MPI_Win_fence(MPI_MODE_NOSTORE, win);
    if (rank == 0)
        /* <bytes 0 to 3 of rank 2 in window #1, as different elements> */
        ADD(MPI_FLOAT, 2, 0);
    if (rank == 1)
        ADD(MPI_INT, 2, 0);
    MPI_Win_fence(0, win);
    if (rank == 0)
        /* <rank 0 reads byte 12 of rank 1 in window #1, which that rank changes> */
        GET(0, 1, 3);
    memory[3]++;
    MPI_Win_fence(0, win);
    if (rank == 0)
        /* <MPI_Put of rank 0 has MPI_INT at the origin, but MPI_FLOAT at the target> */
        MPI_Put(ones, 1, MPI_INT, 1, 0, 1, MPI_FLOAT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Type_free(&every_other);
}

static void with_assertions(void)
{
    /* <rank 1 asserted MPI_MODE_NOPUT on window #1, but rank 0 then updated> */
    MPI_Win_fence(MPI_MODE_NOPUT, win);
    if (rank == 0)
        PUT(1, 1, 0);
    GET(0, 2, 0);
    MPI_Win_fence(0, win);
    if (rank == 2)
        GET(0, 0, 0);
    /* <rank 2 asserts MPI_MODE_NOPRECEDE on window #1, but the fence completes its MPI_Get> */
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    memory[2] += rank == 1;
    /* <rank 1 asserts MPI_MODE_NOSTORE on window #1, but has changed byte 8> */
    MPI_Win_fence(MPI_MODE_NOSTORE, win);
    /* <rank 2 asserts MPI_MODE_NOSUCCEED, which all or none must, but rank 0 does not> */
    MPI_Win_fence(rank == 2 ? MPI_MODE_NOSUCCEED : 0, win);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        PUT(1, 1, 7);
        MPI_Win_unlock(1, win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, win);
}

static void under_locks(void)
{
    MPI_Request request;
    int target = (rank + 1) % 3;
    MPI_Win_lock_all(0, win);
    PUT(1, target, 0);
    MPI_Win_flush(target, win);
    GET(0, target, 0);
    MPI_Win_flush_local(target, win);
    MPI_Rget(got, 1, MPI_INT, target, 1, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    PUT(2, target, 0);
    MPI_Win_flush_all(win);
    PUT(1, target, 2);
    MPI_Win_flush_local_all(win);
    /* <both reach bytes 8 to 11> */
    GET(0, target, 2);
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void at_the_origin(void)
{
    MPI_Request requests[2];
    int value = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    /* <changed origin_addr of MPI_Put while that was pending> */
    MPI_Put(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, win);
    value++;
    MPI_Win_flush(rank, win);
    /* <changed result_addr of MPI_Fetch_and_op> */
    MPI_Fetch_and_op(ones, &value, MPI_INT, rank, 0, MPI_SUM, win);
    value++;
    MPI_Win_flush_local(rank, win);
    /* <origin_addr of MPI_Get, which is still pending, and origin_addr of MPI_Put> */
    GET(0, rank, 1);
    MPI_Put(got, 1, MPI_INT, rank, 2, 1, MPI_INT, win);
    MPI_Win_flush(rank, win);
    MPI_Rput(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, win, &requests[0]);
    MPI_Win_flush(rank, win);
    value++;
    /* <changed origin_addr of MPI_Rput> */
    MPI_Rput(&value, 1, MPI_INT, rank, 0, 1, MPI_INT, win, &requests[1]);
    value++;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    value++;
    MPI_Win_unlock(rank, win);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void in_groups(void)
{
    MPI_Group all, peers;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, rank ? 1 : 2, rank ? (int[]){0} : (int[]){1, 2}, &peers);
    if (rank == 0) {
        MPI_Win_post(peers, 0, win);
        MPI_Win_wait(win);
        /* <rank 0 asserted MPI_MODE_NOPUT> */
        MPI_Win_post(peers, MPI_MODE_NOPUT, win);
        for (int over = 0; !over;)
            MPI_Win_test(win, &over);
        MPI_Win_post(peers, 0, win);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_wait(win);
    } else {
        MPI_Win_start(peers, 0, win);
        PUT(1, 0, rank);
        MPI_Win_complete(win);
        MPI_Win_start(peers, 0, win);
        /* <MPI_Put and MPI_Put both reach bytes 8 to 11 of rank 0> */
        PUT(2, 0, rank);
        MPI_Win_complete(win);
        MPI_Barrier(MPI_COMM_WORLD);
        /* <MPI_Win_start of rank 2 has MPI_MODE_NOCHECK, which the matching MPI_Win_post> */
        MPI_Win_start(peers, rank == 2 ? MPI_MODE_NOCHECK : 0, win);
        MPI_Win_complete(win);
    }
    MPI_Group_free(&peers);
    MPI_Group_free(&all);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void ask_for_size(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count;
    MPI_Type_size(*type, &(int){0});
}

/* The reduction's function makes a call while rank 0's get waits for its target to post. */
static void with_a_callback_in_the_wait(void)
{
    MPI_Op op;
    MPI_Request request;
    MPI_Group all, peer;
    MPI_Op_create(ask_for_size, 1, &op);
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &(int){!rank}, &peer);
    memory[7] = 77;
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 0 ? 0 : 20000);
    MPI_Ireduce(ones, &got[1], 1, MPI_INT, op, 0, MPI_COMM_WORLD, &request);
    if (rank == 0) {
        MPI_Win_start(peer, 0, win);
        GET(0, 1, 7);
        MPI_Win_complete(win);
    } else if (rank == 1) {
        usleep(20000);
        MPI_Win_post(peer, 0, win);
        MPI_Win_wait(win);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Group_free(&peer);
    MPI_Group_free(&all);
    MPI_Op_free(&op);
}

static __attribute__((noinline)) void expose_local(MPI_Win *made)
{
    int local[4] = {0};
    /* <was a variable of a function that returned before MPI_Win_fence> */
    MPI_Win_create(local, sizeof local, 1, MPI_INFO_NULL, MPI_COMM_WORLD, made);
}

static void read_next(MPI_Win from)
{
    MPI_Win_lock(MPI_LOCK_SHARED, (rank + 1) % 3, 0, from);
    MPI_Get(got, 1, MPI_INT, (rank + 1) % 3, 0, 1, MPI_INT, from);
    MPI_Win_unlock((rank + 1) % 3, from);
}

static void freed_under_locks(void)
{
    MPI_Win other;
    void *block = calloc(4, 1);
    MPI_Win_create(block, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    read_next(other);
    MPI_Barrier(MPI_COMM_WORLD);
    free(block);
    MPI_Win_free(&other);
    block = calloc(4, 1);
    /* <was freed before MPI_Win_free> */
    MPI_Win_create(block, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    read_next(other);
    free(block);
    MPI_Win_free(&other);
}

static void with_own_memory(MPI_Aint bytes)
{
    MPI_Win other;
    void *block = malloc(16);
    /* <17 MPI_BYTE in base reach 1 byte past the end of a block of the heap> */
    MPI_Win_create(block, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    MPI_Win_free(&other);
    /* <was freed before MPI_Win_fence> */
    MPI_Win_create(block, 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    free(block);
    block = malloc(16);
    MPI_Win_fence(0, other);
    MPI_Win_free(&other);
    expose_local(&other);
    MPI_Win_fence(0, other);
    MPI_Win_free(&other);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    MPI_Win_attach(other, block, 16);
    MPI_Win_detach(other, block);
    free(block);
    MPI_Win_free(&other);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(32, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    for (int i = 0; i < 8; i++)
        memory[i] = 0;
    between_fences();
    with_assertions();
    under_locks();
    at_the_origin();
    in_groups();
    with_a_callback_in_the_wait();
    MPI_Win_free(&win);
    freed_under_locks();
    with_own_memory(16 + argc);
    return MPI_Finalize();
}
