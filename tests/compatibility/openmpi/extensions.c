/* What only Open MPI's header has, on 2 ranks. The argument is 1 under --ft, and otherwise 0. */
#include "check.h"

#include <mpi-ext.h>
#include <sys/mman.h>

static int tolerant;

static void pairs_of_complex_numbers_travel_but_have_no_order(void)
{
    double sent[4] = {1, 2, 3, 4}, got[4] = {0};
    int bytes;
    MPI_Type_size(MPI_2COMPLEX, &bytes);
    CHECK_EQ(bytes, 16);
    MPI_Sendrecv(sent, 1, MPI_2DOUBLE_COMPLEX, 1 - rank, 0, got, 1, MPI_2DOUBLE_COMPLEX, 1 - rank,
                 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(got[0] == 1 && got[3] == 4);
    expect_errors();
    CHECK_ERROR(MPI_Reduce_local(sent, got, 1, MPI_2COMPLEX, MPI_MINLOC), MPI_ERR_OP, "2COMPLEX");
}

static int size_of_part(int split_type)
{
    MPI_Comm part;
    int size;
    MPI_Comm_split_type(WORLD, split_type, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &size);
    MPI_Comm_free(&part);
    return size;
}

/* The ranks are not bound. */
static void every_split_type_gives_a_communicator(void)
{
    CHECK_EQ(size_of_part(OMPI_COMM_TYPE_HOST), 2);
    CHECK_EQ(size_of_part(OMPI_COMM_TYPE_CLUSTER), 2);
    for (int type = OMPI_COMM_TYPE_HWTHREAD; type <= OMPI_COMM_TYPE_CLUSTER; type++)
        CHECK(size_of_part(type) >= 1);
}

static void extensions_answer(void)
{
    CHECK(!MPIX_Query_cuda_support());
#if OMPI_MAJOR_VERSION < 5
    MPI_Request request;
    int sum = 0, mine = rank + 1;
    MPIX_Allreduce_init(&mine, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK_EQ(sum, 3);
#else
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    CHECK_EQ(MPI_Session_set_info(session, MPI_INFO_ENV), MPI_SUCCESS);
    CHECK_EQ(MPI_Session_set_info(session, (MPI_Info)WORLD), MPI_ERR_INFO);
    MPI_Session_finalize(&session);
#endif
    enum { FT_KEY = MPI_WIN_MODEL + 1 }; /* 5.0 calls it MPI_FT. */
    int *value, found;
    MPI_Comm_get_attr(WORLD, FT_KEY, &value, &found);
    CHECK(found && *value == tolerant);
}

static void every_key_that_is_listed_can_be_read(void)
{
    MPI_Info info;
    int count, length, found;
    char key[MPI_MAX_INFO_KEY];
    MPI_Comm_get_info(WORLD, &info);
    MPI_Info_get_nkeys(info, &count);
    CHECK(count > 0);
    for (int i = 0; i < count; i++) {
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get_valuelen(info, key, &length, &found);
        CHECK(found);
    }
    MPI_Info_free(&info);
}

static void long_texts_are_cut_to_the_headers_limits(void)
{
    char name[1000] = "", text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_File file;
    memset(name, 'x', sizeof name - 1);
    MPI_Error_string(MPI_File_open(WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file), text,
                     &length);
    CHECK_EQ(length, MPI_MAX_ERROR_STRING - 1);
    MPI_Comm_set_name(MPI_COMM_SELF, name);
    MPI_Comm_get_name(MPI_COMM_SELF, text, &length);
    CHECK_EQ(length, MPI_MAX_OBJECT_NAME - 1);
}

static void nothing_is_read_through_a_garbage_handle(void)
{
    void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Comm garbage[] = {NULL,
                          unreadable,
                          (MPI_Comm)((char *)WORLD + 8),
                          (MPI_Comm)MPI_INT,
                          MPI_Comm_f2c(3),
                          MPI_Comm_f2c(0x101),
                          MPI_Comm_f2c(-1)};
    expect_errors();
    for (size_t i = 0; i < LENGTH(garbage); i++)
        CHECK_ERROR(MPI_Barrier(garbage[i]), MPI_ERR_COMM, "not a communicator");
    CHECK_EQ(MPI_Comm_c2f(NULL), -1);
    munmap(unreadable, 1);
}

static void versions_and_error_classes_are_those_that_the_header_knows(void)
{
    int major, minor;
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    expect_errors();
    CHECK_ERROR(MPI_Comm_set_errhandler(WORLD, MPI_ERRHANDLER_NULL), MPI_ERR_ARG, "errhandler");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(pairs_of_complex_numbers_travel_but_have_no_order),
        CASE(every_split_type_gives_a_communicator),
        CASE(extensions_answer),
        CASE(every_key_that_is_listed_can_be_read),
        CASE(long_texts_are_cut_to_the_headers_limits),
        CASE(nothing_is_read_through_a_garbage_handle),
        CASE(versions_and_error_classes_are_those_that_the_header_knows),
    };
    tolerant = argc > 1 && strcmp(argv[1], "1") == 0;
    return run_cases(1, argv, cases, LENGTH(cases));
}
