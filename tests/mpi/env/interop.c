/* Handles and statuses on their way to Fortran and back.
 * ranks: 1 */
#include "check.h"

#define CHECK_BOTH_WAYS(Object, handle)                    \
    do {                                                   \
        MPI_Fint number = MPI_##Object##_c2f(handle);      \
        CHECK_EQ(number, MPI_##Object##_toint(handle));    \
        CHECK(MPI_##Object##_f2c(number) == (handle));     \
        CHECK(MPI_##Object##_fromint(number) == (handle)); \
    } while (0)

static void predefined_handles_come_back(void)
{
    CHECK_BOTH_WAYS(Comm, MPI_COMM_NULL);
    CHECK_BOTH_WAYS(Comm, WORLD);
    CHECK_BOTH_WAYS(Errhandler, MPI_ERRORS_RETURN);
    CHECK_BOTH_WAYS(File, MPI_FILE_NULL);
    CHECK_BOTH_WAYS(Group, MPI_GROUP_EMPTY);
    CHECK_BOTH_WAYS(Info, MPI_INFO_ENV);
    CHECK_BOTH_WAYS(Message, MPI_MESSAGE_NO_PROC);
    CHECK_BOTH_WAYS(Op, MPI_SUM);
    CHECK_BOTH_WAYS(Request, MPI_REQUEST_NULL);
    CHECK_BOTH_WAYS(Session, MPI_SESSION_NULL);
    CHECK_BOTH_WAYS(Type, MPI_DOUBLE_INT);
    CHECK_BOTH_WAYS(Win, MPI_WIN_NULL);
}

static void new_handles_work_after_the_trip(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    comm = MPI_Comm_f2c(MPI_Comm_c2f(comm));
    MPI_Datatype type;
    MPI_Type_contiguous(3, MPI_INT, &type);
    type = MPI_Type_f2c(MPI_Type_c2f(type));
    MPI_File file;
    MPI_File_open(comm, "interop", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    file = MPI_File_f2c(MPI_File_c2f(file));
    CHECK_EQ(MPI_File_close(&file), MPI_SUCCESS);
    CHECK_EQ(MPI_Type_free(&type), MPI_SUCCESS);
    CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
}

static void a_status_survives_every_conversion(void)
{
    const MPI_Count bytes = (MPI_Count)5 << 32 | 0x80000007;
    MPI_Status first = {.MPI_SOURCE = 3, .MPI_TAG = 4, .MPI_ERROR = MPI_ERR_TRUNCATE}, last[2];
    MPI_Status_set_elements_c(&first, MPI_BYTE, bytes);
    MPI_Status_set_cancelled(&first, 1);

    MPI_Fint array[2][MPI_F_STATUS_SIZE];
    MPI_F08_status derived[2];
    MPI_Status_c2f(&first, array[0]);
    MPI_Status_f2f08(array[0], &derived[0]);
    MPI_Status_f082c(&derived[0], &last[0]);
    MPI_Status_c2f08(&first, &derived[1]);
    MPI_Status_f082f(&derived[1], array[1]);
    MPI_Status_f2c(array[1], &last[1]);

    for (int i = 0; i < 2; i++) {
        CHECK(array[i][MPI_F_SOURCE] == 3 && array[i][MPI_F_TAG] == 4);
        CHECK_EQ(array[i][MPI_F_ERROR], MPI_ERR_TRUNCATE);
        CHECK(derived[i].MPI_SOURCE == 3 && last[i].MPI_TAG == 4);
        MPI_Count count;
        int cancelled;
        MPI_Get_count_c(&last[i], MPI_BYTE, &count);
        MPI_Test_cancelled(&last[i], &cancelled);
        CHECK(count == bytes && cancelled);
    }
}

static void an_ignored_status_is_not_converted(void)
{
    MPI_Status status = {0};
    MPI_Fint array[MPI_F_STATUS_SIZE];
    expect_errors();
    CHECK(MPI_F_STATUSES_IGNORE && MPI_F08_STATUSES_IGNORE);
    CHECK_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, array), MPI_ERR_ARG, "c_status");
    CHECK_ERROR(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &status), MPI_ERR_ARG, "MPI_STATUS_IGNORE");
    CHECK_ERROR(MPI_Status_c2f08(&status, MPI_F08_STATUS_IGNORE), MPI_ERR_ARG, "f08_status");
    CHECK_ERROR(MPI_Status_c2f(&status, NULL), MPI_ERR_ARG, "f_status is NULL");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(predefined_handles_come_back),
        CASE(new_handles_work_after_the_trip),
        CASE(a_status_survives_every_conversion),
        CASE(an_ignored_status_is_not_converted),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
