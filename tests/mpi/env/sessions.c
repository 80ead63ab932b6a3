/* MPI sessions: alone, one after another, and beside the world model.
 * ranks: 3
 * rpi: usysv tcp */
#include "comm/members.h"

static int handled_code;

static void note_error(MPI_Session *session, int *code, ...)
{
    (void)session;
    handled_code = *code;
}

static MPI_Session open_session(void)
{
    MPI_Session session;
    CHECK_EQ(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    return session;
}

static MPI_Comm everyone_in(MPI_Session session)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "org.lamina.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    return comm;
}

static void use_and_close(MPI_Session session)
{
    MPI_Comm comm = everyone_in(session);
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, 3);
    MPI_Comm_free(&comm);
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
    CHECK(session == MPI_SESSION_NULL);
}

static void process_sets_are_listed(MPI_Session session)
{
    char name[MPI_MAX_PSET_NAME_LEN];
    int count, length = 0;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    CHECK_EQ(count, 2);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    CHECK(strcmp(name, "mpi://WORLD") == 0);
    MPI_Info info;
    MPI_Session_get_pset_info(session, name, &info);
    CHECK(info_says(info, "mpi_size", "3"));
    MPI_Info_free(&info);
    CHECK_ERROR(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, name), MPI_ERR_ARG,
                "n is 2");
    CHECK_ERROR(MPI_Session_get_pset_info(session, "mpi://MARS", &info), MPI_ERR_ARG, "mpi://MARS");
}

static void handlers_serve_even_a_session_that_fails_to_start(void)
{
    MPI_Session session;
    MPI_Errhandler handler, found;
    MPI_Info info = info_with("thread_level", "plenty"), used;
    MPI_Session_create_errhandler(note_error, &handler);
    CHECK_ERROR(MPI_Session_init(info, handler, &session), MPI_ERR_INFO_VALUE, "plenty");
    CHECK_EQ(handled_code, MPI_ERR_INFO_VALUE);

    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_info(session, &used);
    CHECK(info_says(used, "thread_level", "MPI_THREAD_FUNNELED"));
    MPI_Session_set_errhandler(session, handler);
    MPI_Session_get_errhandler(session, &found);
    CHECK(found == handler);
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    CHECK_EQ(handled_code, MPI_ERR_IO);

    MPI_Comm comm = everyone_in(session);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Comm_set_errhandler(comm, handler), MPI_ERR_ERRHANDLER, "another kind");
    MPI_Comm_free(&comm);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
    MPI_Info_free(&used);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
}

static void buffered_sends_use_the_sessions_buffer(MPI_Session session)
{
    static char buffer[2 * MPI_BSEND_OVERHEAD];
    MPI_Comm comm = everyone_in(session), copy;
    MPI_Comm_dup(comm, &copy);
    MPI_Session_attach_buffer(session, buffer, sizeof buffer);
    int got, bytes;
    MPI_Bsend(&rank, 1, MPI_INT, (rank + 1) % size, 0, copy);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    CHECK_EQ(got, (rank + size - 1) % size);
    MPI_Request request;
    CHECK_EQ(MPI_Session_flush_buffer(session), MPI_SUCCESS);
    CHECK_EQ(MPI_Session_iflush_buffer(session, &request), MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    void *detached;
    MPI_Session_detach_buffer(session, &detached, &bytes);
    CHECK(detached == buffer && bytes == sizeof buffer);
    MPI_Count wide;
    MPI_Session_attach_buffer_c(session, buffer, 600);
    MPI_Session_detach_buffer_c(session, &detached, &wide);
    CHECK_EQ(wide, 600);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
}

int main(void)
{
    MPI_Session session = open_session();
    process_sets_are_listed(session);
    buffered_sends_use_the_sessions_buffer(session);
    use_and_close(session);
    handlers_serve_even_a_session_that_fails_to_start();
    int initialized;
    MPI_Initialized(&initialized);
    CHECK(!initialized);

    MPI_Session earlier = open_session();
    MPI_Init(NULL, NULL);
    MPI_Session later = open_session();
    use_and_close(earlier);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    use_and_close(later);
    use_and_close(open_session());
    return 0;
}
