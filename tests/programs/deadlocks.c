/* Every scenario deadlocks. tests/debugging/test_deadlock.py has the rank counts, and what must be
 * said. */
#include "rma/windows.h"
#include "tests/programs/scenario.h"

#include <pthread.h>
#include <unistd.h>

static char *program;

static void both_receive(void)
{
    RECEIVE(1, 1 - rank, 3);
}

static void both_send_long(void)
{
    SEND(LONG_COUNT, 1 - rank, 3);
}

static void both_ssend(void)
{
    MPI_Ssend(numbers, 1, MPI_INT, 1 - rank, 3, WORLD);
}

static void both_flood(void)
{
    for (;;)
        SEND(1000, 1 - rank, 3);
}

static void ring(void)
{
    RECEIVE(1, (rank + 1) % size, 3);
}

static void receive_from_self(void)
{
    RECEIVE(1, rank, 3);
}

static void ssend_to_self(void)
{
    MPI_Ssend(numbers, 1, MPI_INT, rank, 3, WORLD);
}

static void wrong_tag(void)
{
    if (rank == 0)
        SEND(25, 1, 7);
    else
        RECEIVE(25, 0, 8);
}

static void wrong_source(void)
{
    if (rank == 2)
        SEND(25, 1, 7);
    if (rank == 1)
        RECEIVE(25, 0, 7);
}

static void wrong_destination(void)
{
    if (rank == 0)
        SEND(25, 2, 7);
    if (rank == 1)
        RECEIVE(25, 0, 7);
}

static void wrong_comm(void)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    MPI_Comm_set_name(other, "a\033[2J\nb");
    if (rank == 0)
        MPI_Send(numbers, 25, MPI_INT, 1, 7, other);
    else
        RECEIVE(25, 0, 7);
}

static void wildcards(void)
{
    RECEIVE(1, MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static void probe(void)
{
    MPI_Probe(1 - rank, 3, WORLD, MPI_STATUS_IGNORE);
}

static void sendrecv(void)
{
    MPI_Sendrecv(numbers, 1, MPI_INT, 1 - rank, rank, numbers + 1, 1, MPI_INT, 1 - rank, rank,
                 WORLD, MPI_STATUS_IGNORE);
}

static void isendrecv(void)
{
    MPI_Request request;
    MPI_Isendrecv_replace(numbers, 1, MPI_INT, 1 - rank, rank, 1 - rank, rank, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void wait_any(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Irecv(numbers + i, 1, MPI_INT, (rank + 1 + i) % 3, 3, WORLD, &requests[i]);
    MPI_Waitany(2, requests, numbers + 2, MPI_STATUS_IGNORE);
}

/* Rank 0 could meet the first request, but never the second. */
static void wait_all(void)
{
    MPI_Request requests[2];
    if (rank == 0)
        pause();
    MPI_Irecv(numbers, 1, MPI_INT, 0, 3, WORLD, &requests[0]);
    MPI_Irecv(numbers + 1, 1, MPI_INT, 3 - rank, 4, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void)
{
    MPI_Request request;
    MPI_Recv_init(numbers, 1, MPI_INT, 1 - rank, 3, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void partition_never_ready(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(numbers, 2, 1, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(numbers, 2, 1, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void buffer_detach(void)
{
    void *buffer;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(numbers, LONG_COUNT, MPI_INT, 1 - rank, 3, WORLD);
    MPI_Buffer_detach(&buffer, numbers);
}

static void skipped_barrier(void)
{
    if (rank != 1)
        MPI_Barrier(WORLD);
}

/* By then the ranks meet in shared memory, if they have any. */
static void skipped_late_allreduce(void)
{
    for (int i = rank == 1; i < 200; i++)
        MPI_Allreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, MPI_SUM, WORLD);
}

static void skipped_ibarrier(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank != 1)
        MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void skipped_late_iallreduce(void)
{
    for (int i = rank == 1; i < 200; i++) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Each rank waits at the second start of another request. */
static void crossed_persistent(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[i]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Start(&requests[rank]);
    MPI_Wait(&requests[rank], MPI_STATUS_IGNORE);
}

static void skipped_split(void)
{
    MPI_Comm part;
    if (rank != 1)
        MPI_Comm_split(WORLD, 0, 0, &part);
}

static void different_collectives(void)
{
    if (rank == 0)
        MPI_Reduce(numbers, numbers + 1, 1, MPI_INT, MPI_SUM, 0, WORLD);
    else
        MPI_Bcast(numbers, 1, MPI_INT, 0, WORLD);
}

static void different_roots(void)
{
    MPI_Bcast(numbers, 1, MPI_INT, 1 - rank, WORLD);
}

static void crossed_collectives(void)
{
    MPI_Comm comms[2] = {WORLD};
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_set_name(comms[1], "copy");
    MPI_Barrier(comms[rank]);
    MPI_Barrier(comms[1 - rank]);
}

static void intercomm(void)
{
    MPI_Comm inter;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &inter);
    MPI_Recv(numbers, 1, MPI_INT, MPI_ANY_SOURCE, 3, inter, MPI_STATUS_IGNORE);
}

static void crossed_locks(void)
{
    MPI_Win win = open_window(ALLOCATED, 8).win;
    MPI_Win_set_name(win, "grid");
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, win);
}

/* The target is in no wait, and has no part in it. */
static void lock_held_in_receive(void)
{
    MPI_Win win = open_window(CREATED, 8).win;
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 0)
        pause();
    else if (rank == 1)
        RECEIVE(1, 2, 3);
    else
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
}

/* Ranks 0 and 1 wait before they complete, and nobody posts for rank 2. */
static void unmatched_epochs(void)
{
    MPI_Win win = open_window(CREATED, 8).win;
    MPI_Win_post(rank < 2 ? group_of(1 - rank) : MPI_GROUP_EMPTY, 0, win);
    MPI_Win_start(group_of(rank < 2 ? 1 - rank : 0), 0, win);
    MPI_Put(numbers, 1, MPI_INT, rank < 2 ? 1 - rank : 0, 0, 1, MPI_INT, win);
    MPI_Win_wait(win);
}

static void skipped_fence(void)
{
    MPI_Win win = open_window(CREATED, 8).win;
    if (rank == 0)
        MPI_Win_fence(0, win);
}

static void skipped_file_write(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "results.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_File_write_all(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void while_another_computes(void)
{
    if (rank == 0)
        pause();
    RECEIVE(1, 3 - rank, 3);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void with_workers(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, idle, NULL);
    both_receive();
}

static void *receive_in_thread(void *unused)
{
    MPI_Recv(numbers + 1, 1, MPI_INT, 1 - rank, 4, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void all_threads_wait_multiple(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, receive_in_thread, NULL);
    if (rank == 0)
        MPI_Barrier(WORLD);
    both_receive();
}

/* The partitions' own messages have come to rank 1, which never asks for them. */
static void unreceived_partitions(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Psend_init(numbers, 1, 1, MPI_INT, 1, 5, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready(0, request);
    }
    both_receive();
}

static void skipped_alltoall(void)
{
    if (rank == 0)
        MPI_Alltoall(numbers, 1000, MPI_INT, numbers + LONG_COUNT / 2, 1000, MPI_INT, WORLD);
}

static void one_thread_multiple(void)
{
    both_receive();
}

static void after_file_work_multiple(void)
{
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_SELF, program, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    CHECK(MPI_File_iread(file, numbers, 1, MPI_INT, &request) == MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    both_receive();
}

/* A spawn opens and closes a port too. */
static void after_a_port(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Close_port(port);
    both_receive();
}

static void spawned(void)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){"both_receive", NULL}, 2, MPI_INFO_NULL, 0, WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    pause();
}

/* Rank 0 leaves, as a program that uses only sessions may. */
static int peer_has_ended(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 1)
        MPI_Recv(numbers, 1, MPI_INT, 0, 3, comm, MPI_STATUS_IGNORE);
    return MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(both_receive),
        CASE(both_send_long),
        CASE(both_ssend),
        CASE(both_flood),
        CASE(ring),
        CASE(receive_from_self),
        CASE(ssend_to_self),
        CASE(wrong_tag),
        CASE(wrong_source),
        CASE(wrong_destination),
        CASE(wrong_comm),
        CASE(wildcards),
        CASE(probe),
        CASE(sendrecv),
        CASE(isendrecv),
        CASE(wait_any),
        CASE(wait_all),
        CASE(persistent),
        CASE(partition_never_ready),
        CASE(buffer_detach),
        CASE(skipped_barrier),
        CASE(skipped_late_allreduce),
        CASE(skipped_ibarrier),
        CASE(skipped_late_iallreduce),
        CASE(crossed_persistent),
        CASE(skipped_split),
        CASE(different_collectives),
        CASE(different_roots),
        CASE(crossed_collectives),
        CASE(intercomm),
        CASE(crossed_locks),
        CASE(lock_held_in_receive),
        CASE(unmatched_epochs),
        CASE(skipped_fence),
        CASE(skipped_file_write),
        CASE(while_another_computes),
        CASE(with_workers),
        CASE(all_threads_wait_multiple),
        CASE(unreceived_partitions),
        CASE(skipped_alltoall),
        CASE(one_thread_multiple),
        CASE(after_file_work_multiple),
        CASE(after_a_port),
        CASE(spawned),
    };
    (void)argc;
    program = argv[0];
    if (strcmp(argv[1], "peer_has_ended") == 0)
        return peer_has_ended();
    return play(argv, cases, LENGTH(cases), true);
}
