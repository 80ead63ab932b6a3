/* Usage: side_cases CASE FILE. Two ranks, whose traffic is in a side engine, meet something that
 * concerns the whole rank. A rank that has to wait for its cue waits until FILE exists. */
#include "check.h"

#include <fcntl.h>
#include <mpi-ext.h>
#include <unistd.h>

enum { LONG_BYTES = 1 << 20, PAUSE_US = 20000 };

static const char *cue;
static MPI_Comm copy;
static char data[LONG_BYTES];

static void await_cue(void)
{
    while (access(cue, F_OK) != 0)
        usleep(PAUSE_US);
}

static void start(void)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
}

static void start_with_a_copy(void)
{
    start();
    MPI_Comm_dup(WORLD, &copy);
}

static void in_thread(void *(*work)(void *unused))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_join(thread, NULL);
}

static void *poll_once(void *unused)
{
    MPI_Iprobe(MPI_ANY_SOURCE, 0, copy, &(int){0}, MPI_STATUS_IGNORE);
    return unused;
}

static void *send_buffered(void *unused)
{
    MPI_Bsend(data, LONG_BYTES, MPI_CHAR, 1, 0, copy);
    return poll_once(unused);
}

static void a_received_message_gives_its_buffer_back(void)
{
    static char buffer[LONG_BYTES + MPI_BSEND_OVERHEAD];
    start_with_a_copy();
    if (rank == 0) {
        MPI_Buffer_attach(buffer, sizeof buffer);
        in_thread(send_buffered);
        MPI_Send(NULL, 0, MPI_CHAR, 1, 0, WORLD);
        await_cue();
        send_buffered(NULL);
    } else {
        MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(data, LONG_BYTES, MPI_CHAR, 0, 0, copy, MPI_STATUS_IGNORE);
        close(creat(cue, 0600));
        MPI_Recv(data, LONG_BYTES, MPI_CHAR, 0, 0, copy, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

/* Rank 1 has closed MPI, and so cannot answer when the revocation cancels the send to it. */
static void a_session_ends_before_a_send_to_it(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Comm_dup(comm, &copy);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend(data, LONG_BYTES, MPI_CHAR, 1, 0, copy, &request);
        await_cue();
        MPIX_Comm_revoke(copy);
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "");
    } else {
        MPI_Probe(0, 0, copy, MPI_STATUS_IGNORE);
        MPIX_Comm_revoke(comm);
    }
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    if (rank == 1)
        close(creat(cue, 0600));
}

static void *give_cue_after_a_call(void *unused)
{
    usleep(10 * PAUSE_US);
    MPI_Barrier(MPI_COMM_SELF);
    close(creat(cue, 0600));
    return unused;
}

static void duplicate_beside_a_thread(void)
{
    pthread_t thread;
    start();
    CHECK(pthread_create(&thread, NULL, give_cue_after_a_call, NULL) == 0);
    MPI_Comm_dup(WORLD, &copy);
    pthread_join(thread, NULL);
    MPI_Finalize();
}

static void start_late(void)
{
    await_cue();
    start_with_a_copy();
    MPI_Finalize();
}

static void poll_for_a_message(void)
{
    start_with_a_copy();
    in_thread(poll_once);
    int number = 42;
    if (rank == 0) {
        MPI_Message message;
        puts("polling");
        fflush(stdout);
        for (int found = number = 0; !found; usleep(PAUSE_US))
            MPI_Improbe(1, 0, copy, &found, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&number, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else {
        await_cue();
        MPI_Send(&number, 1, MPI_INT, 0, 0, copy);
    }
    CHECK_EQ(number, 42);
    MPI_Finalize();
}

static int copy_on_all_but_rank_0(MPI_Comm comm, int key, void *state, void *in, void *out,
                                  int *flag)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    *flag = 0;
    return rank == 0 ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static void the_first_copy_fails_on_one_rank(void)
{
    int provided, key;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    expect_errors();
    MPI_Comm_create_keyval(copy_on_all_but_rank_0, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    CHECK_EQ(MPI_Comm_dup(WORLD, &copy) != MPI_SUCCESS, rank == 0);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_received_message_gives_its_buffer_back),
        CASE(a_session_ends_before_a_send_to_it),
        CASE(duplicate_beside_a_thread),
        CASE(start_late),
        CASE(the_first_copy_fails_on_one_rank),
        CASE(poll_for_a_message),
    };
    CHECK(argc == 3);
    current_case = argv[1];
    cue = argv[2];
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (strcmp(cases[i].name, current_case) == 0) {
            cases[i].run();
            puts("done");
        }
    }
    return 0;
}
