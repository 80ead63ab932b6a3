/* Makes short collective calls of every kind, and checks those that pass blocks through other
 * ranks. Rank 0 prints the most TCP connections that any rank then has. */
#include "check.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

enum { MOST_RANKS = 4096 };

static int out[MOST_RANKS], in[2 * MOST_RANKS], ones[MOST_RANKS], twos[MOST_RANKS];
static int places[MOST_RANKS], wide_places[MOST_RANKS], byte_places[MOST_RANKS];
static MPI_Datatype ints[MOST_RANKS];

/* Makes the call in the form that `blocking` says. */
#define CALL(Name, Iname, ...)                  \
    do {                                        \
        MPI_Request request = MPI_REQUEST_NULL; \
        memset(in, -1, sizeof in);              \
        if (blocking)                           \
            MPI_##Name(__VA_ARGS__);            \
        else                                    \
            MPI_##Iname(__VA_ARGS__, &request); \
        MPI_Wait(&request, MPI_STATUS_IGNORE);  \
    } while (0)

/* Rank i has given i * MOST_RANKS + j for rank j. */
static void check_received(int peers, int stride, int own)
{
    for (int i = 0; i < peers; i++)
        CHECK_EQ(in[i * stride], i * MOST_RANKS + own);
}

static void move_blocks(MPI_Comm comm, int peers, int root, bool blocking)
{
    int own;
    MPI_Comm_rank(comm, &own);
    for (int i = 0; i < peers; i++)
        out[i] = own * MOST_RANKS + i;
    bool is_root = root == MPI_ROOT || (comm == WORLD && own == root);
    CALL(Alltoall, Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT, comm);
    check_received(peers, 1, own);
    /* Programs often give more room than they need. */
    CALL(Alltoallv, Ialltoallv, out, ones, places, MPI_INT, in, twos, wide_places, MPI_INT, comm);
    check_received(peers, 2, own);
    CALL(Alltoallw, Ialltoallw, out, ones, byte_places, ints, in, ones, byte_places, ints, comm);
    check_received(peers, 1, own);
    CALL(Allgather, Iallgather, out, 1, MPI_INT, in, 1, MPI_INT, comm);
    check_received(peers, 1, 0);
    CALL(Allgatherv, Iallgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, comm);
    check_received(peers, 1, 0);
    CALL(Gather, Igather, out, 1, MPI_INT, in, 1, MPI_INT, root, comm);
    check_received(is_root ? peers : 0, 1, 0);
    CALL(Gatherv, Igatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, root, comm);
    check_received(is_root ? peers : 0, 1, 0);
    CALL(Scatter, Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, root, comm);
    CHECK(root < 0 || in[0] == root * MOST_RANKS + own);
    CALL(Scatterv, Iscatterv, out, ones, places, MPI_INT, in, 1, MPI_INT, root, comm);
    CHECK(root < 0 || in[0] == root * MOST_RANKS + own);
}

static void reduce(bool blocking)
{
    CALL(Barrier, Ibarrier, WORLD);
    CALL(Bcast, Ibcast, in, 1, MPI_INT, 1, WORLD);
    CALL(Reduce, Ireduce, ones, in, 1, MPI_INT, MPI_SUM, 1, WORLD);
    CALL(Allreduce, Iallreduce, ones, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(Scan, Iscan, ones, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(Exscan, Iexscan, ones, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(Reduce_scatter_block, Ireduce_scatter_block, ones, in, 1, MPI_INT, MPI_SUM, WORLD);
    CALL(Reduce_scatter, Ireduce_scatter, ones, in, ones, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(in[0], size);
}

static void between_groups(void)
{
    MPI_Comm half, inter, merged;
    bool upper = rank >= size / 2;
    int peers;
    MPI_Comm_split(WORLD, upper, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, upper ? 0 : size / 2, 0, &inter);
    MPI_Comm_remote_size(inter, &peers);
    move_blocks(inter, peers, upper ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL, true);
    MPI_Intercomm_merge(inter, upper, &merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void construct(void)
{
    MPI_Comm made[4];
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI_Comm_dup(WORLD, &made[0]);
    MPI_Comm_create(WORLD, group, &made[1]);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[2]);
    /* Rank 0 names an edge into every rank. */
    MPI_Dist_graph_create(WORLD, rank == 0 ? size : 0, places, ones, places, MPI_UNWEIGHTED,
                          MPI_INFO_NULL, 0, &made[3]);
    for (int i = 0; i < LENGTH(made); i++)
        MPI_Comm_free(&made[i]);
    MPI_Group_free(&group);

    MPI_Win windows[3];
    void *base;
    MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, WORLD, &windows[0]);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &windows[1]);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &windows[2]);
    for (int i = 0; i < LENGTH(windows); i++) {
        MPI_Win_fence(0, windows[i]);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, windows[i]);
        MPI_Win_free(&windows[i]);
    }
}

static int count_connections(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 2 * size + 64; descriptor++) {
        struct sockaddr_storage peer = {0};
        count +=
            getpeername(descriptor, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.ss_family != AF_UNIX;
    }
    return count;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size <= MOST_RANKS);
    for (int i = 0; i < size; i++) {
        ones[i] = 1, twos[i] = 2, ints[i] = MPI_INT;
        places[i] = i, wide_places[i] = 2 * i, byte_places[i] = i * (int)sizeof(int);
    }
    for (int blocking = 0; blocking < 2; blocking++) {
        move_blocks(WORLD, size, 1, blocking);
        reduce(blocking);
    }
    between_groups();
    construct();
    int most = count_connections();
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, WORLD);
    if (rank == 0)
        printf("%d\n", most);
    MPI_Finalize();
    CHECK(count_connections() <= most);
    return 0;
}
