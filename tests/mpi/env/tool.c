/* The tool information interface.
 * ranks: 2
 * ssi: rpi_tcp_short=4k */
#include "check.h"

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

static MPI_T_cvar_handle cvar_named(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static void each_variable_is_in_one_category(void)
{
    int categories, cvars, pvars, update;
    OK(MPI_T_category_get_num(&categories));
    OK(MPI_T_category_changed(&update));
    OK(MPI_T_cvar_get_num(&cvars));
    OK(MPI_T_pvar_get_num(&pvars));
    CHECK(cvars > 0 && pvars > 0);
    for (int category = 0; category < categories; category++) {
        char name[64], member[64];
        int own_cvars, own_pvars, nested, found, indices[200];
        OK(MPI_T_category_get_info(category, name, &(int){sizeof name}, NULL, NULL, &own_cvars,
                                   &own_pvars, &nested));
        OK(MPI_T_category_get_index(name, &found));
        CHECK(found == category && nested == 0);
        OK(MPI_T_category_get_categories(category, 0, NULL));
        OK(MPI_T_category_get_cvars(category, LENGTH(indices), indices));
        for (int i = 0; i < own_cvars; i++, cvars--) {
            int help_length = 0;
            OK(MPI_T_cvar_get_info(indices[i], member, &(int){sizeof member}, NULL, NULL, NULL,
                                   NULL, &help_length, NULL, NULL));
            CHECK(strncmp(member, name, strlen(name)) == 0 && help_length > 1);
        }
        OK(MPI_T_category_get_pvars(category, LENGTH(indices), indices));
        for (int i = 0; i < own_pvars; i++, pvars--) {
            int class;
            OK(MPI_T_pvar_get_info(indices[i], member, &(int){sizeof member}, NULL, &class, NULL,
                                   NULL, NULL, NULL, NULL, NULL, NULL, NULL));
            OK(MPI_T_pvar_get_index(member, class, &found));
            CHECK_EQ(found, indices[i]);
        }
    }
    CHECK(cvars == 0 && pvars == 0);
}

static void settings_can_be_changed_before_mpi_starts(void)
{
    MPI_T_cvar_handle limit = cvar_named("rpi_tcp_short"), rpi = cvar_named("rpi");
    int bytes;
    OK(MPI_T_cvar_read(limit, &bytes));
    CHECK_EQ(bytes, 4096);
    CHECK_ERROR(MPI_T_cvar_write(limit, &(int){-5}), MPI_T_ERR_INVALID, "rpi_tcp_short");
    OK(MPI_T_cvar_write(limit, &(int){100}));
    OK(MPI_T_cvar_read(limit, &bytes));
    CHECK_EQ(bytes, 100);
    CHECK_ERROR(MPI_T_cvar_write(rpi, "pigeon"), MPI_T_ERR_INVALID, "no rpi module 'pigeon'");
    OK(MPI_T_cvar_write(rpi, "tcp"));
    char text[1024];
    OK(MPI_T_cvar_read(rpi, text));
    CHECK(strcmp(text, "tcp") == 0);
    OK(MPI_T_cvar_handle_free(&rpi));
    CHECK_EQ(MPI_T_cvar_read(rpi, text), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_cvar_get_index("rpi_pigeon", &bytes), MPI_T_ERR_INVALID_NAME);
}

static MPI_T_pvar_session session;

static MPI_T_pvar_handle counter_named(const char *name)
{
    int index, count;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    return handle;
}

static unsigned long long reading(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void swap_ten_bytes(void)
{
    char out[10] = "", in[10];
    MPI_Sendrecv(out, 10, MPI_CHAR, 1 - rank, 0, in, 10, MPI_CHAR, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

/* That the bytes go through tcp shows that the write before MPI_Init took effect. */
static void counters_count_only_while_started(void)
{
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle bytes = counter_named("rpi_tcp_sent_bytes");
    MPI_T_pvar_handle messages = counter_named("rpi_sent_messages");
    swap_ten_bytes();
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    swap_ten_bytes();
    OK(MPI_T_pvar_stop(session, messages));
    swap_ten_bytes();
    CHECK(reading(bytes) == 20 && reading(messages) == 1);
    unsigned long long value;
    OK(MPI_T_pvar_readreset(session, bytes, &value));
    CHECK(value == 20 && reading(bytes) == 0);
    OK(MPI_T_pvar_write(session, bytes, &(unsigned long long){1000}));
    OK(MPI_T_pvar_reset(session, messages));
    swap_ten_bytes();
    CHECK(reading(bytes) == 1010 && reading(messages) == 0);
    OK(MPI_T_pvar_handle_free(session, &bytes));
    CHECK_EQ(MPI_T_pvar_start(session, bytes), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_session_free(&session));
    CHECK_EQ(MPI_T_pvar_start(session, messages), MPI_T_ERR_INVALID_SESSION);
}

static void the_one_source_is_the_clock_of_wtime(void)
{
    int count;
    MPI_Count rate, ticks;
    OK(MPI_T_source_get_num(&count));
    CHECK_EQ(count, 1);
    OK(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, &rate, NULL, NULL));
    double before = MPI_Wtime();
    OK(MPI_T_source_get_timestamp(0, &ticks));
    double seconds = (double)ticks / (double)rate;
    CHECK(seconds > before - 1e-6 && seconds < MPI_Wtime() + 1e-6);
    CHECK_EQ(MPI_T_source_get_timestamp(1, &ticks), MPI_T_ERR_INVALID_INDEX);
}

int main(void)
{
    int provided, count;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    each_variable_is_in_one_category();
    settings_can_be_changed_before_mpi_starts();

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    CHECK_EQ(MPI_T_cvar_write(cvar_named("rpi"), "sysv"), MPI_T_ERR_CVAR_SET_NEVER);
    counters_count_only_while_started();
    the_one_source_is_the_clock_of_wtime();
    MPI_Finalize();

    OK(MPI_T_cvar_get_num(&count));
    OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
