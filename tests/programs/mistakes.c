/* Scenarios for --check and the inspection commands, on 2 ranks. */
#include "tests/programs/scenario.h"

#include <signal.h>
#include <unistd.h>

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void pass(int count, MPI_Datatype type, int room, MPI_Datatype room_type)
{
    if (rank == 0)
        MPI_Send(numbers, count, type, 1, 7, WORLD);
    else
        MPI_Recv(numbers, room, room_type, 0, 7, WORLD, MPI_STATUS_IGNORE);
}

static void correct(void)
{
    MPI_Datatype strided, mixed = pair_of(MPI_INT, MPI_DOUBLE);
    MPI_Request request;
    MPI_Type_vector(5, 2, 3, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    pass(2, strided, 20, MPI_INT);
    pass(13, MPI_INT, 2, strided);
    pass(1, MPI_INT, 1, mixed);
    pass(3, mixed, 4, mixed);
    pass(4, MPI_INT, 2, MPI_2INT);
    pass(4, MPI_INT, 16, MPI_PACKED);
    pass(4, MPI_LONG_LONG, 4, MPI_INT64_T);
    pass(0, MPI_INT, 1, MPI_FLOAT);
    MPI_Sendrecv_replace(numbers, 2, mixed, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(numbers, rank ? 10 : 1, rank ? MPI_INT : strided, 0, WORLD);
    MPI_Gather(rank ? numbers : MPI_IN_PLACE, rank * 2, MPI_INT, numbers, 2, MPI_INT, 0, WORLD);
    MPI_Isend(numbers, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(numbers + 1, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
    MPI_Type_free(&mixed);
}

static void needs_buffering(void)
{
    SEND(1, 1 - rank, 3);
    RECEIVE(1, 1 - rank, 3);
}

static void other_type(void)
{
    for (int i = 0; i < 3; i++)
        pass(25, MPI_INT, 25, MPI_FLOAT);
}

static void other_struct(void)
{
    MPI_Request request;
    MPI_Datatype pair = rank == 0 ? pair_of(MPI_INT, MPI_FLOAT) : pair_of(MPI_FLOAT, MPI_INT);
    if (rank == 0)
        MPI_Isend(numbers, 2, pair, 1, 7, WORLD, &request);
    else
        MPI_Irecv(numbers, 2, pair, MPI_ANY_SOURCE, 7, WORLD, &request);
    MPI_Type_free(&pair);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_root(void)
{
    MPI_Bcast(numbers, 1, MPI_INT, rank, WORLD);
}

static void no_data_on_one_rank(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Bcast(numbers, 1 - rank, MPI_INT, 0, WORLD);
}

static void other_operation(void)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_size(void)
{
    MPI_Gather(numbers, 3 - rank, MPI_INT, numbers + 3, 3, MPI_INT, 0, WORLD);
}

static void other_collective(void)
{
    if (rank == 0)
        MPI_Bcast(numbers, 1, MPI_INT, 0, WORLD);
    else
        MPI_Scatter(NULL, 1, MPI_INT, numbers, 1, MPI_INT, 0, WORLD);
}

static void other_form(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void request_left(void)
{
    MPI_Request request;
    if (rank == 1)
        MPI_Irecv(numbers, 1, MPI_INT, 0, 7, WORLD, &request);
}

static void message_left(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 0)
        MPI_Bsend(numbers, 25, MPI_INT, 1, 7, WORLD);
    MPI_Barrier(WORLD);
}

/* Rank 1 waits for tag 9, with a request pending and four messages unmatched. */
static void on_show(void)
{
    MPI_Request request;
    MPI_Comm_set_name(WORLD, "a\033[2J\"\xff");
    if (rank == 0) {
        MPI_Send((short[]){-1, 2, 3}, 3, MPI_SHORT, 1, 0, WORLD);
        MPI_Send((double[]){0.5, 1e300}, 2, MPI_DOUBLE, 1, 1, WORLD);
        MPI_Send("hi\033", 3, MPI_CHAR, 1, 2, WORLD);
        MPI_Isend(numbers, LONG_COUNT, MPI_INT, 1, 3, WORLD, &request);
        await_test();
        MPI_Abort(WORLD, 0);
    }
    MPI_Irecv(numbers + 5, 2, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &request);
    RECEIVE(5, 0, 9);
}

static void outlives_a_signal(void)
{
    if (rank == 0)
        pause();
    signal(SIGTERM, SIG_IGN);
    RECEIVE(1, 0, 7);
}

static __attribute__((noinline)) int descend(const volatile int *above, int depth)
{
    volatile int here[64] = {*above};
    return depth < 0 ? 0 : descend(here, depth + 1) + here[0];
}

static void overflow(void)
{
    if (rank == 1)
        numbers[0] = descend(numbers, 0);
}

static void crash(void)
{
    if (rank == 1)
        numbers[0] = descend(numbers[0] ? numbers : NULL, 0);
}

/* No mistake: rank 1 closes its session with a message that it receives after MPI_Init. */
static int early_message(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        MPI_Init(NULL, NULL);
        MPI_Isend(numbers, 1, MPI_INT, 1, 7, WORLD, &request);
    }
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    if (rank == 1) {
        MPI_Init(NULL, NULL);
        RECEIVE(1, 0, 7);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(correct),
        CASE(needs_buffering),
        CASE(other_type),
        CASE(other_struct),
        CASE(other_root),
        CASE(other_operation),
        CASE(other_size),
        CASE(other_collective),
        CASE(no_data_on_one_rank),
        CASE(request_left),
        CASE(message_left),
        CASE(on_show),
        CASE(overflow),
        CASE(crash),
        CASE(outlives_a_signal),
        CASE(other_form),
    };
    (void)argc;
    if (strcmp(argv[1], "early_message") == 0)
        return early_message();
    return play(argv, cases, LENGTH(cases), false);
}
