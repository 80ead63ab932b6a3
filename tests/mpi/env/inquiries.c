/* Versions, clocks, memory, the ABI's calls and the profiling interface.
 * ranks: 1 */
#include "comm/members.h"

#include <pthread.h>

static int intercepted;

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    intercepted++;
    return PMPI_Comm_size(comm, size);
}

static void a_profiler_sees_the_programs_calls_and_no_others(void)
{
    MPI_Comm part;
    int members;
    intercepted = 0;
    MPI_Comm_split(WORLD, 0, 0, &part);
    MPI_Comm_size(part, &members);
    MPI_Comm_free(&part);
    CHECK(intercepted == 1 && members == 1);
    CHECK_EQ(MPI_Pcontrol(2, "anything", 1.5), MPI_SUCCESS);
}

static void versions_and_names_are_given(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, length;
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    MPI_Abi_get_version(&major, &minor);
#if MPI_ABI_VERSION < 0
    CHECK(major == -1 && minor == -1);
#else
    CHECK(major == 1 && minor == 0 && MPI_VERSION == 5 && MPI_SUBVERSION == 0);
#endif
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Lamina ", 7) == 0 && length == (int)strlen(text));
    MPI_Get_processor_name(text, &length);
    CHECK(length > 0 && length == (int)strlen(text));
}

static void the_clock_moves_forward(void)
{
    double start = MPI_Wtime(), later = start;
    while (later == start)
        later = MPI_Wtime();
    CHECK(later > start && MPI_Wtick() > 0 && MPI_Wtick() < 0.1);
}

static void *ask_from_another_thread(void *answers)
{
    MPI_Is_thread_main(answers);
    MPI_Initialized((int *)answers + 1);
    return NULL;
}

static void only_the_thread_that_started_mpi_is_main(void)
{
    int is_main, level, answers[2];
    MPI_Is_thread_main(&is_main);
    MPI_Query_thread(&level);
    CHECK(is_main && level == MPI_THREAD_SINGLE);
    pthread_t thread;
    pthread_create(&thread, NULL, ask_from_another_thread, answers);
    pthread_join(thread, NULL);
    CHECK(!answers[0] && answers[1]);
}

static void memory_is_aligned_as_asked(void)
{
    MPI_Info info = info_with("mpi_minimum_memory_alignment", "65536");
    char *memory;
    MPI_Alloc_mem(100, info, &memory);
    CHECK_EQ((uintptr_t)memory % 65536, 0);
    memset(memory, 1, 100);
    MPI_Free_mem(memory);
    expect_errors();
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
    CHECK_ERROR(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE, "power of two");
    CHECK_ERROR(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG, "size is -1");
    CHECK_ERROR(MPI_Alloc_mem(INTPTR_MAX / 2, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "no memory");
    MPI_Info_free(&info);
}

static void handles_survive_a_trip_through_an_int(void)
{
    MPI_Info info = info_with("key", "value");
    MPI_Info same = MPI_Info_fromint(MPI_Info_toint(info));
    CHECK(info_says(same, "key", "value"));
    MPI_Info_free(&same);
#ifndef LAMINA_OPENMPI_ABI /* There the handle is an address. */
    CHECK_EQ(MPI_Comm_toint(WORLD), (intptr_t)WORLD);
#endif
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(WORLD)) == WORLD);
    CHECK(MPI_Errhandler_fromint(MPI_Errhandler_toint(MPI_ERRORS_ABORT)) == MPI_ERRORS_ABORT);
    CHECK(MPI_Group_fromint(MPI_Group_toint(MPI_GROUP_EMPTY)) == MPI_GROUP_EMPTY);
    CHECK(MPI_Message_fromint(MPI_Message_toint(MPI_MESSAGE_NO_PROC)) == MPI_MESSAGE_NO_PROC);
    CHECK(MPI_Op_fromint(MPI_Op_toint(MPI_SUM)) == MPI_SUM);
    CHECK(MPI_Request_fromint(MPI_Request_toint(MPI_REQUEST_NULL)) == MPI_REQUEST_NULL);
    CHECK(MPI_Session_fromint(MPI_Session_toint(MPI_SESSION_NULL)) == MPI_SESSION_NULL);
    CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_DOUBLE)) == MPI_DOUBLE);
}

static void the_abi_is_described_and_cannot_be_changed(void)
{
    MPI_Info info;
    MPI_Abi_get_info(&info);
    CHECK(info_says(info, "mpi_count_size", "8"));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    CHECK(info_says(info, "mpi_integer_size", "4") &&
          info_says(info, "mpi_real8_supported", "true"));
    int32_t yes = -1, no = -1;
    int is_set;
    MPI_Abi_get_fortran_booleans(4, &yes, &no, &is_set);
    CHECK(is_set && yes == 1 && no == 0);
    expect_errors();
    CHECK_ERROR(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG,
                "logical_size is 3");
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(4, &yes, &no), MPI_ERR_ABI, "set already");
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "set already");
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_profiler_sees_the_programs_calls_and_no_others),
        CASE(versions_and_names_are_given),
        CASE(the_clock_moves_forward),
        CASE(only_the_thread_that_started_mpi_is_main),
        CASE(memory_is_aligned_as_asked),
        CASE(handles_survive_a_trip_through_an_int),
        CASE(the_abi_is_described_and_cannot_be_changed),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
