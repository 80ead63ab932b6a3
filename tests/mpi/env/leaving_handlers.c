/* Error handlers that never return.
 * ranks: 1 */
#include "check.h"

#include <pthread.h>
#include <setjmp.h>

static jmp_buf landing;
static int handled_code;

static void *call_mpi(void *unused)
{
    MPI_Barrier(MPI_COMM_SELF);
    return unused;
}

static void let_another_thread_in(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, call_mpi, NULL), 0);
    pthread_join(thread, NULL);
}

static void jump(void *handle, const int *code, ...)
{
    (void)handle;
    let_another_thread_in();
    handled_code = *code;
    longjmp(landing, 1);
}

#define CHECK_JUMPS(call, code)       \
    do {                              \
        if (setjmp(landing) == 0) {   \
            call;                     \
            CHECK(!"it returned");    \
        }                             \
        CHECK_EQ(handled_code, code); \
        let_another_thread_in();      \
    } while (0)

/* These are static, so that a jump cannot clobber them. */
static MPI_Errhandler handler;
static MPI_Comm comm;
static MPI_Datatype type;
static MPI_Request request;
static int pair[2];

static void make_jumping_comm(void)
{
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)jump, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&(MPI_Errhandler){handler});
}

static void check_comm_and_handler_are_gone(void)
{
    expect_errors();
    CHECK_ERROR(MPI_Comm_size(comm, pair), MPI_ERR_COMM, "it was freed");
    CHECK_ERROR(MPI_Comm_set_errhandler(WORLD, handler), MPI_ERR_ERRHANDLER, "it was freed");
}

static void a_jump_leaves_nothing_held(void)
{
    make_jumping_comm();
    MPI_Type_dup(MPI_INT, &type);
    CHECK_JUMPS(MPI_Send(pair, 1, type, 9, 0, comm), MPI_ERR_RANK);
    CHECK_JUMPS(MPI_Bcast(pair, 1, type, 9, comm), MPI_ERR_ROOT);
    MPI_Send(pair, 2, type, 0, 0, comm);
    CHECK_JUMPS(MPI_Recv(pair, 1, type, 0, 0, comm, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Send(pair, 2, type, 0, 0, comm);
    MPI_Irecv(pair, 1, type, 0, 0, comm, &request);
    CHECK_JUMPS(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
    CHECK_JUMPS(MPI_Comm_call_errhandler(comm, 77), 77);
    MPI_Type_free(&(MPI_Datatype){type});
    MPI_Comm_free(&(MPI_Comm){comm});
    check_comm_and_handler_are_gone();
    CHECK_ERROR(MPI_Type_size(type, pair), MPI_ERR_TYPE, "it was freed");
}

static void ask_size(MPI_Comm *handle, int *code, ...)
{
    (void)code;
    handled_code = MPI_Comm_size(*handle, pair);
}

static void a_handler_can_use_a_communicator_that_only_the_request_held(void)
{
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(ask_size, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&(MPI_Errhandler){handler});
    MPI_Send(pair, 2, MPI_INT, 0, 0, comm);
    MPI_Irecv(pair, 1, MPI_INT, 0, 0, comm, &request);
    MPI_Comm_free(&(MPI_Comm){comm});
    handled_code = -1;
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_EQ(handled_code, MPI_SUCCESS);
    check_comm_and_handler_are_gone();
}

static void the_handlers_of_windows_files_and_sessions_may_jump(void)
{
    static MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_create_errhandler((MPI_Win_errhandler_function *)jump, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    CHECK_JUMPS(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_free(&win);

    MPI_File_create_errhandler((MPI_File_errhandler_function *)jump, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_Errhandler_free(&handler);
    CHECK_JUMPS(MPI_File_delete("absent/file", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);

    static MPI_Session session;
    MPI_Session_create_errhandler((MPI_Session_errhandler_function *)jump, &handler);
    MPI_Session_init(MPI_INFO_NULL, handler, &session);
    MPI_Errhandler_free(&handler);
    CHECK_JUMPS(MPI_Session_get_info(session, NULL), MPI_ERR_ARG);
    MPI_Session_finalize(&session);
}

static void after_two_jumps_the_text_is_in_doubt(void)
{
    make_jumping_comm();
    CHECK_JUMPS(MPI_Send(pair, 1, MPI_INT, 0, -11, comm), MPI_ERR_TAG);
    CHECK_JUMPS(MPI_Send(pair, 1, MPI_INT, 0, -22, comm), MPI_ERR_TAG);
    CHECK_ERROR(handled_code, MPI_ERR_TAG, "one of several errors");
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_jump_leaves_nothing_held),
        CASE(a_handler_can_use_a_communicator_that_only_the_request_held),
        CASE(the_handlers_of_windows_files_and_sessions_may_jump),
        CASE(after_two_jumps_the_text_is_in_doubt),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
