/* A copy of a freed object's handle gives an error, and does not name a later object.
 * tests/unit/objects.c tests how long that holds.
 * ranks: 1 */
#include "check.h"

static int number;

/* `make` and `unmake` work on `handle`, and `use` on `stale`, which has been through an integer. */
#define CHECK_STALE(Name, Handle, make, unmake, use, class) \
    do {                                                    \
        Handle handle;                                      \
        make;                                               \
        int old = MPI_##Name##_toint(handle);               \
        Handle stale = MPI_##Name##_fromint(old);           \
        CHECK(stale == handle);                             \
        CHECK(MPI_##Name##_f2c(old) == handle);             \
        for (int round = 0; round < 20; round++) {          \
            CHECK_EQ(unmake, MPI_SUCCESS);                  \
            make;                                           \
            CHECK(MPI_##Name##_c2f(handle) != old);         \
            CHECK_ERROR(use, class, "it was freed");        \
        }                                                   \
        CHECK_EQ(unmake, MPI_SUCCESS);                      \
    } while (0)

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
}

static void do_nothing(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void make_group(MPI_Group *group)
{
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &rank, group);
    MPI_Group_free(&all);
}

static void make_message(MPI_Message *message)
{
    MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    MPI_Mprobe(0, 0, WORLD, message, MPI_STATUS_IGNORE);
}

static void every_kind_of_handle_goes_stale(void)
{
    expect_errors();
    CHECK_STALE(Comm, MPI_Comm, MPI_Comm_dup(WORLD, &handle), MPI_Comm_free(&handle),
                MPI_Comm_size(stale, &number), MPI_ERR_COMM);
    CHECK_STALE(Errhandler, MPI_Errhandler, MPI_Comm_create_errhandler(ignore_error, &handle),
                MPI_Errhandler_free(&handle), MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);
    CHECK_STALE(File, MPI_File,
                MPI_File_open(WORLD, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &handle),
                MPI_File_close(&handle), MPI_File_get_amode(stale, &number), MPI_ERR_FILE);
    CHECK_STALE(Group, MPI_Group, make_group(&handle), MPI_Group_free(&handle),
                MPI_Group_size(stale, &number), MPI_ERR_GROUP);
    CHECK_STALE(Info, MPI_Info, MPI_Info_create(&handle), MPI_Info_free(&handle),
                MPI_Info_get_nkeys(stale, &number), MPI_ERR_INFO);
    CHECK_STALE(Message, MPI_Message, make_message(&handle),
                MPI_Mrecv(NULL, 0, MPI_INT, &handle, MPI_STATUS_IGNORE),
                MPI_Mrecv(NULL, 0, MPI_INT, &stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_STALE(Op, MPI_Op, MPI_Op_create(do_nothing, 1, &handle), MPI_Op_free(&handle),
                MPI_Op_commutative(stale, &number), MPI_ERR_OP);
    CHECK_STALE(Request, MPI_Request, MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &handle),
                MPI_Wait(&handle, MPI_STATUS_IGNORE), MPI_Wait(&stale, MPI_STATUS_IGNORE),
                MPI_ERR_REQUEST);
    CHECK_STALE(Session, MPI_Session, MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &handle),
                MPI_Session_finalize(&handle),
                MPI_Session_get_num_psets(stale, MPI_INFO_NULL, &number), MPI_ERR_SESSION);
    CHECK_STALE(Type, MPI_Datatype, MPI_Type_dup(MPI_INT, &handle), MPI_Type_free(&handle),
                MPI_Type_size(stale, &number), MPI_ERR_TYPE);
    CHECK_STALE(Win, MPI_Win, MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &handle),
                MPI_Win_free(&handle), MPI_Win_fence(0, stale), MPI_ERR_WIN);
}

static void so_do_attribute_keys(void)
{
    int stale, key;
    expect_errors();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &stale, NULL);
    MPI_Comm_free_keyval(&(int){stale});
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, stale, NULL), MPI_ERR_KEYVAL, "no attribute key");
    MPI_Comm_free_keyval(&key);
}

static void so_do_the_handles_of_performance_variables(void)
{
    MPI_T_pvar_session stale_session, session;
    MPI_T_pvar_handle stale, handle;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    MPI_T_pvar_session_create(&stale_session);
    MPI_T_pvar_session_free(&(MPI_T_pvar_session){stale_session});
    MPI_T_pvar_session_create(&session);
    CHECK_EQ(MPI_T_pvar_session_free(&stale_session), MPI_T_ERR_INVALID_SESSION);
    MPI_T_pvar_handle_alloc(session, 0, NULL, &stale, &number);
    MPI_T_pvar_handle_free(session, &(MPI_T_pvar_handle){stale});
    MPI_T_pvar_handle_alloc(session, 0, NULL, &handle, &number);
    CHECK_EQ(MPI_T_pvar_start(session, stale), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_start(session, handle), MPI_SUCCESS);
    MPI_T_finalize();
}

static void a_second_free_takes_nothing_from_a_communicator(void)
{
    MPI_Comm comm;
    MPI_Group group;
    MPI_Errhandler handler;
    expect_errors();
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Comm_group(comm, &group);
    MPI_Group_free(&(MPI_Group){group});
    CHECK_ERROR(MPI_Group_free(&group), MPI_ERR_GROUP, "freed already");
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&(MPI_Errhandler){handler});
    CHECK_ERROR(MPI_Errhandler_free(&handler), MPI_ERR_ERRHANDLER, "freed already");
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_kind_of_handle_goes_stale),
        CASE(so_do_attribute_keys),
        CASE(so_do_the_handles_of_performance_variables),
        CASE(a_second_free_takes_nothing_from_a_communicator),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
