/* MPI_Error_string says only what is true of an error, though a code is only a class.
 * ranks: 1 */
#include "check.h"

#include <pthread.h>

#define SHARED "(one of several errors: MPI_Send: tag is ... but"

static int send_with_tag(int tag)
{
    return MPI_Send(NULL, 0, MPI_INT, 0, tag, WORLD);
}

static void check_has_no_message(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK(length > 0 && !strstr(text, "MPI_"));
}

static void in_another_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
    pthread_join(thread, NULL);
}

static void two_errors_of_a_class_leave_what_they_share(void)
{
    expect_errors();
    int first = send_with_tag(-11), second = send_with_tag(-22);
    CHECK(first == MPI_ERR_TAG && second == MPI_ERR_TAG);
    CHECK_ERROR(first, MPI_ERR_TAG, SHARED);
    CHECK_ERROR(second, MPI_ERR_TAG, SHARED);
    CHECK_ERROR(send_with_tag(-33), MPI_ERR_TAG, "-33");
    CHECK_ERROR(MPI_ERR_TAG, MPI_ERR_TAG, "-33");
}

static void the_same_error_or_one_of_another_class_changes_nothing(void)
{
    expect_errors();
    int first = send_with_tag(-11);
    send_with_tag(-11);
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 7, 0, WORLD), MPI_ERR_RANK, "7");
    CHECK_ERROR(first, MPI_ERR_TAG, "-11");
}

static void *fail_and_ask(void *unused)
{
    CHECK_ERROR(send_with_tag(-22), MPI_ERR_TAG, "-22");
    return unused;
}

static void *ask_about_a_tag(void *unused)
{
    check_has_no_message(MPI_ERR_TAG);
    return unused;
}

static void *ask_about_the_only_root(void *unused)
{
    CHECK_ERROR(MPI_ERR_ROOT, MPI_ERR_ROOT, "root is 5");
    return unused;
}

static void each_thread_has_its_own_messages(void)
{
    expect_errors();
    int mine = send_with_tag(-11);
    in_another_thread(fail_and_ask);
    in_another_thread(ask_about_a_tag);
    CHECK_ERROR(mine, MPI_ERR_TAG, "-11");
    check_has_no_message(MPI_ERR_TAG); /* By now it may be the other thread's code. */
    MPI_Bcast(NULL, 0, MPI_INT, 5, WORLD);
    in_another_thread(ask_about_the_only_root);
}

static int handled;

static void ask_in_handler(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    CHECK_ERROR(*code, MPI_ERR_TAG, "-22");
    handled++;
}

static void a_handler_is_never_in_doubt(void)
{
    MPI_Errhandler handler;
    expect_errors();
    int first = send_with_tag(-11);
    MPI_Comm_create_errhandler(ask_in_handler, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    send_with_tag(-22);
    CHECK_EQ(handled, 1);
    CHECK_ERROR(first, MPI_ERR_TAG, SHARED);
}

static void the_statuses_of_two_failed_requests_are_in_doubt(void)
{
    int data[3] = {0}, room[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    expect_errors();
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(&room[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
        MPI_Send(data, 2 + i, MPI_INT, 0, i, WORLD);
    }
    CHECK_ERROR(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS, "tag 0 has 8 bytes");
    CHECK_ERROR(statuses[0].MPI_ERROR, MPI_ERR_TRUNCATE, "from rank 0 with tag ... bytes, but");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(two_errors_of_a_class_leave_what_they_share),
        CASE(the_same_error_or_one_of_another_class_changes_nothing),
        CASE(each_thread_has_its_own_messages),
        CASE(a_handler_is_never_in_doubt),
        CASE(the_statuses_of_two_failed_requests_are_in_doubt),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
