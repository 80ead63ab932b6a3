/* Scenarios for --check, on 4 ranks: collectives, pending buffers, threads, partitions and leaks.
 * Each has one mistake, but for those that are named "correct". */
#include "tests/programs/scenario.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define SELF MPI_COMM_SELF

static const int ones[] = {1, 1, 1, 1}, places[] = {0, 2, 4, 6};
static int *const room = numbers + 100;
static const char *program;
static MPI_Comm made;
static MPI_Request requests[2];

/* Collectives */

static MPI_Comm ring(void)
{
    MPI_Cart_create(WORLD, 1, &size, ones, 0, &made);
    return made;
}

static MPI_Comm between_halves(void)
{
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &both);
    MPI_Comm_free(&half);
    MPI_Comm_set_name(both, "halves");
    return both;
}

static MPI_File open_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}

static void gatherv_count(void)
{
    MPI_Gatherv(numbers, 1, MPI_INT, room, (int[]){1, 1, 2, 1}, places, MPI_INT, 1, WORLD);
}

static void scatterv_type(void)
{
    MPI_Scatterv(numbers, ones, places, MPI_INT, room, 1, rank == 3 ? MPI_FLOAT : MPI_INT, 1,
                 WORLD);
}

static void allgather_own_type(void)
{
    MPI_Allgather(numbers, 1, MPI_INT, room, 1, MPI_FLOAT, WORLD);
}

static void allgatherv_count(void)
{
    int counts[] = {1, rank == 2 ? 2 : 1, 1, 1};
    MPI_Allgatherv(numbers, 1, MPI_INT, room, counts, places, MPI_INT, WORLD);
}

static void alltoallw_type(void)
{
    MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Datatype types[] = {MPI_INT, MPI_INT, rank == 3 ? MPI_FLOAT : MPI_INT, MPI_INT};
    int bytes[] = {0, 4, 8, 12};
    MPI_Ialltoallw(numbers, ones, bytes, ints, room, ones, bytes, types, WORLD, requests);
    MPI_Wait(requests, IGNORE);
}

static void reduce_scatter_counts(void)
{
    int counts[] = {1, 1, 1 + (rank == 3), 1 - (rank == 3)};
    MPI_Reduce_scatter(numbers, room, counts, MPI_INT, MPI_SUM, WORLD);
}

static void in_place_on_one(void)
{
    MPI_Allreduce(rank == 2 ? MPI_IN_PLACE : numbers, room, 1, MPI_INT, MPI_SUM, WORLD);
}

static void neighbor_count(void)
{
    int counts[] = {1, rank == 1 ? 2 : 1};
    MPI_Neighbor_alltoallv(numbers, ones, places, MPI_INT, room, counts, places, MPI_INT, ring());
}

static void inter_type(void)
{
    int root = rank == 3 ? MPI_ROOT : rank == 2 ? MPI_PROC_NULL : 1;
    MPI_Bcast(numbers, 1, rank == 1 ? MPI_FLOAT : MPI_INT, root, between_halves());
}

static void merge_high(void)
{
    MPI_Intercomm_merge(between_halves(), rank == 3, &made);
}

static void dup_or_split(void)
{
    if (rank < 3)
        MPI_Comm_dup(WORLD, &made);
    else
        MPI_Comm_split(WORLD, 0, 0, &made);
}

static void create_group(void)
{
    MPI_Group all, some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, rank == 3 ? 1 : 2, (int[]){rank < 2 ? 0 : 3, rank < 2 ? 1 : 2}, &some);
    MPI_Comm_create(WORLD, some, &made);
}

static void cart_dims(void)
{
    MPI_Cart_create(WORLD, 2, rank ? (int[]){2, 2} : (int[]){4, 1}, ones, 0, &made);
}

static void one_way_edge(void)
{
    int next = (rank + 1) % size, last = (rank + size - 1) % size;
    MPI_Dist_graph_create_adjacent(WORLD, rank != 2, &last, MPI_UNWEIGHTED, 1, &next,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &made);
}

static void fence_or_free(void)
{
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    if (rank < 3)
        MPI_Win_fence(0, win);
    else
        MPI_Win_free(&win);
}

static void view_datarep(void)
{
    const char *datarep = rank == 2 ? "external32" : "native";
    MPI_File_set_view(open_file(), 0, MPI_INT, MPI_INT, datarep, MPI_INFO_NULL);
}

static void read_or_write(void)
{
    MPI_File file = open_file();
    MPI_File_set_atomicity(file, 1); /* So that no rank waits for an aggregator. */
    if (rank == 1)
        MPI_File_read_all(file, numbers, 1, MPI_INT, IGNORE);
    else
        MPI_File_write_all(file, numbers, 1, MPI_INT, IGNORE);
}

/* The children play this too. */
static void child_type(void)
{
    MPI_Comm_get_parent(&made);
    bool is_child = made != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char *[]){"child_type", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &made,
                       MPI_ERRCODES_IGNORE);
    if (is_child)
        MPI_Send(numbers, 1, MPI_FLOAT, 2, 0, made);
    else if (rank == 2)
        MPI_Recv(numbers, 1, MPI_INT, 0, 0, made, IGNORE);
    MPI_Allreduce(numbers, room, 1, is_child ? MPI_UNSIGNED : MPI_INT, MPI_SUM, made);
    MPI_Comm_disconnect(&made);
}

/* These two work only while the root may leave before the others have come. */
static void root_ahead(void)
{
    if (rank == 1)
        RECEIVE(1, 0, 0);
    MPI_Bcast(numbers, 1, MPI_INT, 0, WORLD);
    if (rank == 0)
        SEND(1, 1, 0);
}

static void root_completes_ahead(void)
{
    if (rank == 0)
        RECEIVE(1, 1, 0);
    MPI_Ibcast(numbers, 1, MPI_INT, 1, WORLD, requests);
    MPI_Wait(requests, IGNORE);
    if (rank == 1)
        SEND(1, 0, 0);
}

static void correct_collectives(void)
{
    MPI_Comm both = between_halves();
    MPI_Gatherv(numbers, rank % 2, MPI_INT, room, (int[]){0, 1, 0, 1}, places, MPI_INT, 2, WORLD);
    MPI_Bcast(numbers, rank ? 1 : 4, rank ? MPI_INT : MPI_BYTE, 3, WORLD);
    MPI_Allgather(numbers, 1 + rank / 2, MPI_INT, room, 2 - rank / 2, MPI_INT, both);
    MPI_Comm_free(&both);
    MPI_Neighbor_alltoallv(numbers, (int[]){1, 2}, places, MPI_INT, room, (int[]){2, 1}, places,
                           MPI_INT, ring());
    MPI_Comm_free(&made);
    MPI_File file = open_file();
    if (rank == 1)
        MPI_File_write_at_all_c(file, 4, numbers, 1, MPI_INT, IGNORE);
    else
        MPI_File_write_all(file, numbers, 0, MPI_INT, IGNORE);
    MPI_File_close(&file);
}

/* Buffers */

static MPI_Datatype every_other(void)
{
    MPI_Datatype type;
    MPI_Type_vector(8, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void sendrecv_overlap(void)
{
    MPI_Sendrecv(numbers, 8, MPI_INT, 0, 0, numbers + 7, 8, MPI_INT, 0, 0, SELF, IGNORE);
}

static void receives_overlap(void)
{
    MPI_Irecv(room, 1, every_other(), 0, 0, SELF, requests);
    MPI_Irecv(room + 14, 1, MPI_INT, 0, 0, SELF, requests + 1);
    MPI_Send(numbers, 8, MPI_INT, 0, 0, SELF);
    MPI_Send(numbers, 1, MPI_INT, 0, 0, SELF);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void collective_overlaps(void)
{
    MPI_Isend(room + 3, 1, MPI_INT, 0, 0, SELF, requests);
    MPI_Allgather(numbers, 1, MPI_INT, room, 1, MPI_INT, WORLD);
}

static void blocks_overlap(void)
{
    MPI_Gatherv(numbers, 1, MPI_INT, room, ones, ones, MPI_INT, 0, WORLD);
}

static void send_changed(void)
{
    MPI_Send_init(numbers, 1, every_other(), 0, 0, SELF, requests);
    MPI_Start(requests);
    numbers[14] = 1;
    MPI_Recv(room, 8, MPI_INT, 0, 0, SELF, IGNORE);
    MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
}

static void send_freed(void)
{
    int *data = mmap(NULL, 4, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Isend(data, 1, MPI_INT, 0, 0, SELF, requests);
    MPI_Recv(room, 1, MPI_INT, 0, 0, SELF, IGNORE);
    munmap(data, 4);
    MPI_Wait(requests, IGNORE);
}

static void room_changed(void)
{
    int done;
    MPI_Irecv(room, 1, MPI_INT, 0, 0, SELF, requests);
    *room = 1;
    MPI_Test(requests, &done, IGNORE);
    MPI_Send(numbers, 1, MPI_INT, 0, 0, SELF);
    MPI_Wait(requests, IGNORE);
}

static void operand_changed(void)
{
    MPI_Iallreduce(numbers, room, 1, MPI_INT, MPI_SUM, WORLD, requests);
    numbers[0] = 1;
    MPI_Wait(requests, IGNORE);
}

static void split_changed(void)
{
    MPI_File file = open_file();
    MPI_File_write_all_begin(file, numbers, 1, MPI_INT);
    numbers[0] = 1;
    MPI_File_write_all_end(file, numbers, IGNORE);
}

static void replace_type(void)
{
    MPI_Datatype type = rank == 0 ? MPI_INT : MPI_FLOAT;
    if (rank < 2)
        MPI_Sendrecv_replace(numbers, 1, type, rank ? MPI_PROC_NULL : 1, 0,
                             rank ? 0 : MPI_PROC_NULL, 0, WORLD, IGNORE);
}

static void freed_receive_type(void)
{
    MPI_Irecv(room, 1, MPI_FLOAT, 0, 0, SELF, requests);
    MPI_Request_free(requests);
    MPI_Send(numbers, 1, MPI_INT, 0, 0, SELF);
}

static void correct_buffers(void)
{
    MPI_Datatype strided = every_other();
    int done = 0;
    MPI_Irecv(room, 1, strided, 0, 0, SELF, requests);
    MPI_Isend(room + 1, 1, strided, 0, 0, SELF, requests + 1);
    MPI_Sendrecv(room + 1, 1, MPI_INT, 0, 1, numbers, 1, MPI_INT, 0, 1, SELF, IGNORE);
    MPI_Recv(room, 8, MPI_INT, MPI_PROC_NULL, 0, SELF, IGNORE);
    MPI_Type_free(&strided);
    while (!done)
        MPI_Request_get_status(requests[1], &done, IGNORE);
    room[1]++;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Send_init(numbers, 1, MPI_INT, 0, 0, SELF, requests);
    MPI_Recv_init(numbers, 1, MPI_INT, 0, 0, SELF, requests + 1);
    for (int i = 0; i < 2; i++, numbers[0]++) {
        MPI_Start(requests);
        MPI_Recv(room, 1, MPI_INT, 0, 0, SELF, IGNORE);
        MPI_Wait(requests, IGNORE);
    }
    MPI_Request_free(requests);
    MPI_Request_free(requests + 1);
}

/* The message leaves most of its room alone. */
static void correct_spare_room(void)
{
    int done;
    MPI_Irecv(room, 1000, MPI_INT, 0, 0, SELF, requests);
    room[2] = 1;
    MPI_Test(requests, &done, IGNORE);
    MPI_Send(room + 2, 2, MPI_INT, 0, 0, SELF);
    MPI_Wait(requests, IGNORE);
}

static void correct_freed_receives(void)
{
    size_t before = 0;
    for (int i = 0; i < 1100; i++) {
        before = i == 100 ? mallinfo2().uordblks : before;
        MPI_Irecv(room + i, 1, MPI_INT, 0, 0, SELF, requests);
        MPI_Request_free(requests);
        MPI_Send(numbers, 1, MPI_INT, 0, 0, SELF);
        MPI_Iprobe(0, 0, SELF, &(int){0}, IGNORE);
    }
    CHECK(mallinfo2().uordblks < before + 20000);
}

static size_t heap_in_use(void)
{
    MPI_Barrier(WORLD);
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* A burst outruns its transport, so some sends are cancelled before they leave. */
static void cancel_sends(int to, int count)
{
    static MPI_Request sends[500];
    for (int i = 0; i < count; i++)
        MPI_Isend(numbers, 256, MPI_INT, to, 0, WORLD, &sends[i]);
    for (int i = 0; i < count; i++)
        MPI_Cancel(&sends[i]);
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        int cancelled;
        MPI_Wait(&sends[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
    }
}

static void correct_cancelled_sends(void)
{
    size_t before = 0;
    for (int round = 0; round < 4; round++) {
        before = round == 2 ? heap_in_use() : before;
        cancel_sends(rank, 500);
        for (int i = 0; i < 500; i++)
            cancel_sends(rank ^ 1, 1);
        cancel_sends(rank ^ 1, 500);
    }
    CHECK(heap_in_use() < before + 300000);
}

static void make_communicators(int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(SELF, &made);
        MPI_Comm_free(&made);
    }
}

static void correct_communicators(void)
{
    make_communicators(1000);
    size_t before = heap_in_use();
    make_communicators(10000);
    CHECK(heap_in_use() < before + 40000);
}

static void message_on_old_communicator(void)
{
    MPI_Comm_dup(SELF, &made);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(numbers, 1, MPI_INT, 0, 7, made);
    MPI_Comm_free(&made);
    make_communicators(1000);
}

/* Partitions */

static void start_partitioned(int count, MPI_Datatype type)
{
    MPI_Psend_init(numbers, 2, 4, MPI_INT, 0, 0, SELF, MPI_INFO_NULL, requests);
    MPI_Precv_init(room, 1, count, type, 0, 0, SELF, MPI_INFO_NULL, requests + 1);
    MPI_Startall(2, requests);
}

static void partitions_size(void)
{
    start_partitioned(9, MPI_INT);
}

static void partitions_type(void)
{
    start_partitioned(8, MPI_FLOAT);
}

static void partition_changed(void)
{
    start_partitioned(8, MPI_INT);
    MPI_Pready_range(0, 1, requests[0]);
    numbers[7] = 1;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void partition_not_ready(void)
{
    start_partitioned(8, MPI_INT);
    MPI_Pready(0, requests[0]);
    MPI_Wait(requests, IGNORE);
}

static void partitions_freed(void)
{
    start_partitioned(8, MPI_INT);
    MPI_Request_free(requests);
}

static void correct_partitions(void)
{
    start_partitioned(8, MPI_INT);
    for (int round = 0; round < 2; round++) {
        if (round > 0)
            MPI_Startall(2, requests);
        for (int partition = 0; partition < 2; partition++) {
            numbers[partition ? 4 : 0]++;
            MPI_Pready(partition, requests[0]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(requests);
    MPI_Request_free(requests + 1);
}

/* Threads */

static void beside(void *(*work)(void *), void (*meanwhile)(void))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    if (meanwhile)
        meanwhile();
    pthread_join(thread, NULL);
}

static void *ask_rank(void *unused)
{
    MPI_Comm_rank(WORLD, &rank);
    return unused;
}

static void *use_info(void *unused)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_free(&info);
    return unused;
}

static void *send_to_self(void *unused)
{
    MPI_Ssend(numbers, 1, MPI_INT, 0, 0, SELF);
    return unused;
}

static void receive_from_self(void)
{
    MPI_Recv(room, 1, MPI_INT, 0, 0, SELF, IGNORE);
}

static void other_thread(void)
{
    beside(ask_rank, NULL);
}

static void at_once(void)
{
    beside(send_to_self, receive_from_self);
}

/* With these two the other ranks never answer, and the test ends the job. */
static void *enter_barrier(void *unused)
{
    MPI_Barrier(WORLD);
    return unused;
}

static void *wait_for_first(void *unused)
{
    MPI_Wait(&(MPI_Request){requests[0]}, IGNORE);
    return unused;
}

static void twice_on_rank_1(void *(*work)(void *))
{
    pthread_t thread;
    if (rank != 1)
        pause();
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
}

static void two_barriers(void)
{
    twice_on_rank_1(enter_barrier);
}

static void two_waits(void)
{
    MPI_Irecv(room, 1, MPI_INT, 0, 0, WORLD, requests);
    twice_on_rank_1(wait_for_first);
}

static void correct_funneled(void)
{
    beside(use_info, NULL);
}

/* Leaks */

static void leaks(void)
{
    MPI_Group group;
    MPI_Info info;
    MPI_Op op;
    MPI_Errhandler handler;
    MPI_Win win;
    int key;
    for (int i = 0; i < 3; i++)
        every_other();
    MPI_Comm_dup(WORLD, &made);
    MPI_Comm_group(WORLD, &group);
    MPI_Info_create(&info);
    MPI_Op_create((MPI_User_function *)leaks, 1, &op);
    MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)leaks, &handler);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Recv_init(room, 1, MPI_INT, 0, 0, SELF, requests);
    open_file();
    void *block;
    char port[MPI_MAX_PORT_NAME];
    for (int i = 0; i < 3; i++) {
        MPI_Alloc_mem(1 << (8 * i), MPI_INFO_NULL, &block);
        MPI_Open_port(MPI_INFO_NULL, port);
    }
    MPI_Free_mem(block);
    MPI_Close_port(port);
    MPI_Message message;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(numbers, 1, MPI_INT, 0, 0, SELF);
    MPI_Mprobe(0, 0, SELF, &message, IGNORE);
}

static void open_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
}

/* A second argument is the thread level. */
int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(gatherv_count),
        CASE(scatterv_type),
        CASE(allgather_own_type),
        CASE(allgatherv_count),
        CASE(alltoallw_type),
        CASE(reduce_scatter_counts),
        CASE(in_place_on_one),
        CASE(neighbor_count),
        CASE(inter_type),
        CASE(merge_high),
        CASE(dup_or_split),
        CASE(create_group),
        CASE(cart_dims),
        CASE(one_way_edge),
        CASE(fence_or_free),
        CASE(view_datarep),
        CASE(read_or_write),
        CASE(child_type),
        CASE(root_ahead),
        CASE(root_completes_ahead),
        CASE(correct_collectives),
        CASE(sendrecv_overlap),
        CASE(receives_overlap),
        CASE(collective_overlaps),
        CASE(blocks_overlap),
        CASE(send_changed),
        CASE(send_freed),
        CASE(room_changed),
        CASE(operand_changed),
        CASE(split_changed),
        CASE(replace_type),
        CASE(freed_receive_type),
        CASE(correct_buffers),
        CASE(correct_spare_room),
        CASE(correct_freed_receives),
        CASE(correct_cancelled_sends),
        CASE(correct_communicators),
        CASE(message_on_old_communicator),
        CASE(partitions_size),
        CASE(partitions_type),
        CASE(partition_changed),
        CASE(partition_not_ready),
        CASE(partitions_freed),
        CASE(correct_partitions),
        CASE(other_thread),
        CASE(at_once),
        CASE(two_barriers),
        CASE(two_waits),
        CASE(correct_funneled),
        CASE(leaks),
        CASE(open_session),
    };
    int level = argc < 3                           ? MPI_THREAD_FUNNELED
                : strcmp(argv[2], "multiple") == 0 ? MPI_THREAD_MULTIPLE
                                                   : MPI_THREAD_SERIALIZED;
    MPI_Info late;
    program = argv[0];
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Info_create(&late);
    case_named(argv[1], cases, LENGTH(cases))->run();
    MPI_Finalize();
    return MPI_Info_free(&late);
}
