/* MPICH's extensions, which the header of MPICH 4.0 does not declare. */
#include "check.h"

__typeof__(MPI_Send) MPIX_Send_enqueue;
__typeof__(MPI_Recv_c) MPIX_Recv_enqueue_c;
__typeof__(MPI_Isend) MPIX_Isend_enqueue;
__typeof__(MPI_Irecv) MPIX_Irecv_enqueue;
__typeof__(MPI_Wait) MPIX_Wait_enqueue;
__typeof__(MPI_Waitall) MPIX_Waitall_enqueue;
__typeof__(MPI_Allreduce) MPIX_Allreduce_enqueue;

int MPIX_Op_create_x(void (*function)(void *, void *, MPI_Count, MPI_Datatype, void *),
                     void (*destroy)(void *), int commute, void *state, MPI_Op *op);
int MPIX_Comm_create_errhandler_x(void (*function)(MPI_Comm, int, void *), void (*destroy)(void *),
                                  void *state, MPI_Errhandler *errhandler);

static void enqueued_calls_move_their_data(void)
{
    int peer = 1 - rank, mine = 10 + rank, theirs = 0, sum;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPIX_Irecv_enqueue(&theirs, 1, MPI_INT, peer, 3, WORLD, &requests[0]);
    MPIX_Isend_enqueue(&mine, 1, MPI_INT, peer, 3, WORLD, &requests[1]);
    MPIX_Waitall_enqueue(2, requests, statuses);
    CHECK(theirs == 10 + peer && statuses[0].MPI_TAG == 3 && requests[1] == MPI_REQUEST_NULL);

    MPIX_Allreduce_enqueue(&mine, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    MPIX_Irecv_enqueue(&theirs, 1, MPI_INT, peer, 4, WORLD, &requests[0]);
    MPIX_Send_enqueue(&sum, 1, MPI_INT, peer, 4, WORLD);
    MPIX_Wait_enqueue(&requests[0], MPI_STATUS_IGNORE);
    CHECK_EQ(theirs, 21);

    MPIX_Isend_enqueue(&mine, 1, MPI_INT, peer, 5, WORLD, &requests[0]);
    MPIX_Recv_enqueue_c(&theirs, 1, MPI_INT, peer, 5, WORLD, MPI_STATUS_IGNORE);
    MPIX_Wait_enqueue(&requests[0], MPI_STATUS_IGNORE);
    CHECK_EQ(theirs, 10 + peer);
}

static void negate(void *state)
{
    *(int *)state *= -1;
}

static void add_scaled(void *in, void *inout, MPI_Count count, MPI_Datatype type, void *state)
{
    CHECK(type == MPI_INT);
    for (MPI_Count i = 0; i < count; i++)
        ((int *)inout)[i] += ((int *)in)[i] * *(int *)state;
}

static void an_operation_has_a_state_until_it_is_freed(void)
{
    int factor = 10, values[2] = {1, 2};
    MPI_Op op;
    MPIX_Op_create_x(add_scaled, negate, 0, &factor, &op);
    MPI_Reduce_local((int[]){3, 4}, values, 2, MPI_INT, op);
    CHECK(values[0] == 31 && values[1] == 42 && factor == 10);
    MPI_Op_free(&op);
    CHECK_EQ(factor, -10);
}

static void note_error(MPI_Comm comm, int code, void *state)
{
    CHECK(comm != MPI_COMM_NULL);
    MPI_Error_class(code, state);
}

static void an_error_handler_has_a_state_while_it_is_in_use(void)
{
    int noted = 0;
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPIX_Comm_create_errhandler_x(note_error, negate, &noted, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    MPI_Send(NULL, 0, MPI_INT, 5, 0, comm);
    CHECK_EQ(noted, MPI_ERR_RANK);
    MPI_Comm_free(&comm);
    CHECK_EQ(noted, -MPI_ERR_RANK);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(enqueued_calls_move_their_data),
        CASE(an_operation_has_a_state_until_it_is_freed),
        CASE(an_error_handler_has_a_state_while_it_is_in_use),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
