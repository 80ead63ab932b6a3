/* The program's code runs outside the library, and may free what the call around it uses.
 * ranks: 2
 * rpi: usysv tcp */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_int visits;

static void *call_mpi(void *unused)
{
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &(int){0}, MPI_STATUS_IGNORE);
    visits++;
    return unused;
}

static void in_another_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
    pthread_join(thread, NULL);
}

/* This would hang under the library's lock. */
static int visit(void)
{
    in_another_thread(call_mpi);
    return MPI_SUCCESS;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define ATTRIBUTE_CALLBACKS(sort, Handle)                                                      \
    static int copy_##sort(Handle owner, int key, void *state, void *in, void *out, int *kept) \
    {                                                                                          \
        *(void **)out = in;                                                                    \
        *kept = 1;                                                                             \
        return visit();                                                                        \
    }                                                                                          \
    static int delete_##sort(Handle owner, int key, void *value, void *state)                  \
    {                                                                                          \
        return visit();                                                                        \
    }

ATTRIBUTE_CALLBACKS(comm, MPI_Comm)
ATTRIBUTE_CALLBACKS(type, MPI_Datatype)
ATTRIBUTE_CALLBACKS(win, MPI_Win)

static void attribute_callbacks_may_wait_for_a_thread(void)
{
    int keys[3];
    MPI_Comm comms[2];
    MPI_Datatype types[2];
    MPI_Win win;
    visits = 0;
    MPI_Comm_create_keyval(copy_comm, delete_comm, &keys[0], NULL);
    MPI_Type_create_keyval(copy_type, delete_type, &keys[1], NULL);
    MPI_Win_create_keyval(copy_win, delete_win, &keys[2], NULL);
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Type_dup(MPI_INT, &types[0]);
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Comm_set_attr(comms[0], keys[0], NULL);
    MPI_Type_set_attr(types[0], keys[1], NULL);
    MPI_Win_set_attr(win, keys[2], NULL);
    MPI_Comm_dup(comms[0], &comms[1]);
    MPI_Type_dup(types[0], &types[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_free(&comms[i]);
        MPI_Type_free(&types[i]);
    }
    MPI_Win_free(&win);
    CHECK_EQ(visits, 7);
    MPI_Type_free_keyval(&keys[1]);
    MPI_Win_free_keyval(&keys[2]);
    /* And so may one that MPI_Finalize runs. */
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[0], NULL);
    MPI_Comm_free_keyval(&keys[0]);
}

static int shared_key, deletions[3];

static void *set_second(void *unused)
{
    MPI_Comm_set_attr(WORLD, shared_key, &deletions[1]);
    return unused;
}

static int count_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    if (++*(int *)value == 1 && value == &deletions[0])
        in_another_thread(set_second);
    return MPI_SUCCESS;
}

static void two_threads_that_replace_an_attribute_delete_each_value_once(void)
{
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &shared_key, NULL);
    MPI_Comm_set_attr(WORLD, shared_key, &deletions[0]);
    MPI_Comm_set_attr(WORLD, shared_key, &deletions[2]);
    CHECK(deletions[0] == 1 && deletions[1] == 1 && deletions[2] == 0);
    MPI_Comm_delete_attr(WORLD, shared_key);
    CHECK(deletions[0] == 1 && deletions[1] == 1 && deletions[2] == 1);
    MPI_Comm_free_keyval(&shared_key);
}

static MPI_Request generalised;
static int frees;

static int query(void *state, MPI_Status *status)
{
    return visit();
}

static int count_free(void *state)
{
    frees++;
    return visit();
}

static void *finish_generalised(void *unused)
{
    MPI_Request copy = generalised;
    MPI_Grequest_complete(copy);
    MPI_Wait(&copy, MPI_STATUS_IGNORE);
    return unused;
}

static int cancel(void *state, int complete)
{
    in_another_thread(finish_generalised);
    CHECK_EQ(frees, 0);
    return MPI_SUCCESS;
}

static void a_generalised_request_is_freed_only_after_its_cancel_fn(void)
{
    visits = 0;
    MPI_Grequest_start(query, count_free, cancel, NULL, &generalised);
    MPI_Cancel(&generalised);
    CHECK(frees == 1 && visits == 2);
}

static int convert(void *memory, MPI_Datatype type, int count, void *data, MPI_Offset at,
                   void *state)
{
    return visit();
}

static int give_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    *extent = 1;
    return visit();
}

static void a_data_representation_may_wait_for_a_thread(void)
{
    MPI_File file;
    char byte = 0;
    MPI_Register_datarep("visiting", convert, convert, give_extent, NULL);
    CHECK_EQ(MPI_File_open(MPI_COMM_SELF, "/dev/zero", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), 0);
    visits = 0;
    CHECK_EQ(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "visiting", MPI_INFO_NULL), 0);
    CHECK(visits > 0);
    visits = 0;
    CHECK_EQ(MPI_File_read(file, &byte, 1, MPI_CHAR, MPI_STATUS_IGNORE), 0);
    CHECK(visits >= 2);
    MPI_File_close(&file);
}

/* What a blocking call is given, and another thread frees while it lasts. */
static MPI_Comm comm;
static MPI_Datatype spaced;
static MPI_Op op;

static void add_spaced(void *in, void *inout, int *count, MPI_Datatype *type)
{
    visit();
    for (int i = 0; i < 3; i += 2)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void *free_arguments(void *unused)
{
    MPI_Comm_free(&(MPI_Comm){comm});
    MPI_Type_free(&(MPI_Datatype){spaced});
    MPI_Op_free(&(MPI_Op){op});
    return unused;
}

static void free_on_rank_0(void *in, void *inout, int *count, MPI_Datatype *type)
{
    if (rank != 0)
        return;
    in_another_thread(free_arguments);
    CHECK_EQ(MPI_Type_size(spaced, &(int){0}), MPI_SUCCESS);
    CHECK_EQ(MPI_Comm_size(comm, &(int){0}), MPI_SUCCESS);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
}

/* NOLINTEND(misc-unused-parameters) */

/* Rank 0 makes the call first, and runs the operation of a nonblocking reduction as it waits there.
 * That has the arguments freed, and only then lets rank 1 make its call. */
static void free_during(void (*call)(const int *data, int *room), int first, int last)
{
    MPI_Op freeing;
    MPI_Request request;
    int data[3] = {1, 2, 3}, room[3] = {0}, unused = 0;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Op_create(add_spaced, 1, &op);
    MPI_Op_create(free_on_rank_0, 1, &freeing);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, &unused, 1, MPI_INT, freeing, WORLD, &request);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    call(data, room);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&freeing);
    if (rank == 1)
        free_arguments(NULL);
    CHECK(room[0] == first && room[1] == 0 && room[2] == last);
    /* The call has let go of them all. */
    expect_errors();
    CHECK_EQ(MPI_Type_size(spaced, &unused), MPI_ERR_TYPE);
    CHECK_EQ(MPI_Comm_size(comm, &unused), MPI_ERR_COMM);
    CHECK_EQ(MPI_Op_commutative(op, &unused), MPI_ERR_OP);
}

static void sendrecv(const int *data, int *room)
{
    MPI_Sendrecv(data, 1, spaced, !rank, 0, room, 1, spaced, !rank, 0, comm, MPI_STATUS_IGNORE);
}

static void allreduce(const int *data, int *room)
{
    MPI_Allreduce(data, room, 1, spaced, op, comm);
}

static void alltoallw(const int *data, int *room)
{
    int counts[] = {rank, !rank}, places[] = {0, 0};
    MPI_Datatype types[] = {spaced, spaced};
    MPI_Alltoallw(data, counts, places, types, room, counts, places, types, comm);
}

static void a_blocking_call_holds_its_arguments(void)
{
    free_during(sendrecv, 1, 3);
    free_during(allreduce, 2, 6);
    free_during(alltoallw, 1, 3);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(attribute_callbacks_may_wait_for_a_thread),
        CASE(two_threads_that_replace_an_attribute_delete_each_value_once),
        CASE(a_generalised_request_is_freed_only_after_its_cancel_fn),
        CASE(a_data_representation_may_wait_for_a_thread),
        CASE(a_blocking_call_holds_its_arguments),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
