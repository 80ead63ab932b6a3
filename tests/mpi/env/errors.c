/* Error handlers, and the program's own error codes.
 * ranks: 1 */
#include "check.h"

static MPI_Comm handled_comm;
static int handled_code;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    handled_comm = *comm;
    handled_code = *code;
}

static int was_handled(MPI_Comm comm, int code)
{
    int was = handled_comm == comm && handled_code == code;
    handled_code = MPI_SUCCESS;
    return was;
}

static void install_handler(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
}

/* This case comes first, since the handler of MPI_COMM_SELF is set after each. */
static void the_world_stands_in_until_self_is_given_a_handler(void)
{
    install_handler(WORLD);
    CHECK_EQ(MPI_Group_size(MPI_GROUP_NULL, &(int){0}), MPI_ERR_GROUP);
    CHECK(was_handled(WORLD, MPI_ERR_GROUP));
    install_handler(MPI_COMM_SELF);
    CHECK_EQ(MPI_Initialized(NULL), MPI_ERR_ARG);
    CHECK(was_handled(MPI_COMM_SELF, MPI_ERR_ARG));
}

static void a_new_communicator_inherits_its_parents_handler(void)
{
    MPI_Comm copy;
    MPI_Errhandler handler;
    install_handler(WORLD);
    MPI_Comm_split(WORLD, 0, 0, &copy);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK_EQ(MPI_Send(NULL, 0, MPI_INT, 1, 0, copy), MPI_ERR_RANK);
    CHECK(was_handled(copy, MPI_ERR_RANK));
    MPI_Comm_get_errhandler(copy, &handler);
    MPI_Comm_free(&copy);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    CHECK_EQ(MPI_Comm_call_errhandler(WORLD, 12345), MPI_SUCCESS);
    CHECK(was_handled(WORLD, 12345));
}

static void a_requests_error_goes_to_its_communicator(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int pair[2] = {0};
    MPI_Comm_dup(WORLD, &copy);
    install_handler(copy);
    MPI_Irecv(&(int){0}, 1, MPI_INT, 0, 0, copy, &request);
    MPI_Send(pair, 2, MPI_INT, 0, 0, copy);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(was_handled(copy, MPI_ERR_TRUNCATE));
    MPI_Comm_free(&copy);
}

static void a_call_that_is_given_a_handler_raises_its_errors_there(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, handler, NULL);
    CHECK(was_handled(MPI_COMM_NULL, MPI_ERR_ARG));
    MPI_Errhandler_free(&handler);
}

static void the_removed_calls_are_the_same(void)
{
    MPI_Errhandler made, found;
    MPI_Errhandler_create(note_error, &made);
    MPI_Errhandler_set(WORLD, made);
    MPI_Errhandler_get(WORLD, &found);
    CHECK(found == made);
    MPI_Errhandler_free(&made);
    MPI_Errhandler_free(&found);
    MPI_Comm_rank(WORLD, NULL);
    CHECK(was_handled(WORLD, MPI_ERR_ARG));
}

static void every_predefined_class_has_a_text(void)
{
    char text[MPI_MAX_ERROR_STRING];
    for (int code = MPI_SUCCESS, class, length; code <= MPI_ERR_ABI; code++) {
#ifdef LAMINA_MPICH_ABI
        if (code == MPI_ERR_ASSERT + 1) /* Its classes have this one gap. */
            continue;
#endif
        MPI_Error_class(code, &class);
        MPI_Error_string(code, text, &length);
        CHECK(class == code && length > 0 && length == (int)strlen(text));
    }
    expect_errors();
    CHECK_ERROR(MPI_Error_class(-7, &(int){0}), MPI_ERR_ARG, "MPI_Error_class: errorcode is -7");
}

static int last_used_code(void)
{
    int *value, found;
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &value, &found);
    return *value;
}

static void added_codes_are_removed_in_the_reverse_order(void)
{
    int class, code;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "the mesh is 100% tangled");
    CHECK(class > MPI_ERR_LASTCODE && last_used_code() >= class);
    CHECK_ERROR(code, class, "the mesh is 100% tangled");
    expect_errors();
    CHECK_ERROR(MPI_Add_error_code(code, &(int){0}), MPI_ERR_ARG, "not a class");
    CHECK_ERROR(MPI_Add_error_string(MPI_ERR_IO, ""), MPI_ERR_ARG, "MPI_ERR_IO is predefined");
    CHECK_ERROR(MPI_Remove_error_class(class), MPI_ERR_ARG, "still has the code");
    CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG, "still has a string");
    CHECK_ERROR(MPI_Remove_error_code(class), MPI_ERR_ARG, "not a code");
    CHECK_EQ(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQ(MPI_Remove_error_class(class), MPI_SUCCESS);
    CHECK_EQ(last_used_code(), MPI_ERR_LASTCODE);
    CHECK_ERROR(MPI_Error_class(code, &class), MPI_ERR_ARG, "no error code");
}

static void a_reductions_error_goes_to_its_communicator(void)
{
    MPI_Comm comm;
    int in = 0, out, counts[] = {-1};
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP, "");
    CHECK_ERROR(MPI_Allreduce(&in, &out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, "");
    CHECK_ERROR(MPI_Scan(&in, &out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, "");
    CHECK_ERROR(MPI_Exscan(&in, &out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, "");
    CHECK_ERROR(MPI_Reduce_scatter(&in, &out, counts, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, "");
    CHECK_ERROR(MPI_Reduce_scatter_block(&in, &out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, "");
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(the_world_stands_in_until_self_is_given_a_handler),
        CASE(a_new_communicator_inherits_its_parents_handler),
        CASE(a_reductions_error_goes_to_its_communicator),
        CASE(a_requests_error_goes_to_its_communicator),
        CASE(a_call_that_is_given_a_handler_raises_its_errors_there),
        CASE(the_removed_calls_are_the_same),
        CASE(every_predefined_class_has_a_text),
        CASE(added_codes_are_removed_in_the_reverse_order),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
