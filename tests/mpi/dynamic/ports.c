/* Ports, names and joining, among the ranks of one job.
 * ranks: 4
 * rpi: usysv tcp */
#include "comm/members.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char port[MPI_MAX_PORT_NAME];

static void open_port_at(int owner)
{
    if (rank == owner)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, owner, WORLD);
    CHECK(strlen(port) < 256);
}

static void two_groups_meet_at_a_port(void)
{
    MPI_Comm side, inter;
    MPI_Comm_split(WORLD, rank / 2, 0, &side);
    open_port_at(1);
    (rank < 2 ? MPI_Comm_accept : MPI_Comm_connect)(rank % 2 ? port : NULL, MPI_INFO_NULL, 1, side,
                                                    &inter);
    check_peers(inter, rank < 2 ? (int[]){2, 3} : (int[]){0, 1}, 2);
    if (rank == 1)
        MPI_Close_port(port);
    MPI_Comm_free(&side);
}

static void clients_queue_up_for_a_server(void)
{
    MPI_Comm inter;
    int sum = 0;
    open_port_at(0);
    for (int i = 1, client; rank == 0 && i < size; i++) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        MPI_Recv(&client, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&inter);
        sum += client;
    }
    if (rank == 0) {
        CHECK_EQ(sum, 6);
        MPI_Close_port(port);
    } else {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, inter);
        MPI_Comm_disconnect(&inter);
    }
}

static void a_client_that_has_given_up_is_passed_over(void)
{
    MPI_Comm inter;
    MPI_Info hurry = info_with("timeout", "1");
    expect_errors();
    open_port_at(0);
    if (rank == 1)
        CHECK_ERROR(MPI_Comm_connect(port, hurry, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT,
                    "within 1 s");
    if (rank == 3) {
        MPI_Open_port(MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Comm_accept(port, hurry, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT,
                    "within 1 s");
    }
    MPI_Barrier(WORLD);
    if (rank % 2 == 0) {
        (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                                         &inter);
        check_peers(inter, LIST(2 - rank));
    }
    MPI_Info_free(&hurry);
}

static void a_closed_or_damaged_port_is_refused_at_once(void)
{
    MPI_Comm inter;
    expect_errors();
    open_port_at(0);
    if (rank == 0)
        MPI_Close_port(port);
    else
        CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT,
                    "closed");
    CHECK_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT, "closed");
    CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT, "closed");
    port[40] = port[40] == 'A' ? 'B' : 'A';
    CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 2, WORLD, &inter), MPI_ERR_PORT,
                "not from MPI_Open_port");
    CHECK_ERROR(MPI_Comm_connect("", MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT,
                "not from MPI_Open_port");
    CHECK_ERROR(MPI_Comm_connect("lamina-1:AAAA", MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT,
                "another release of Lamina");
    CHECK(inter == MPI_COMM_NULL);
}

static void a_name_is_found_while_it_is_published(void)
{
    char found[MPI_MAX_PORT_NAME];
    expect_errors();
    open_port_at(0);
    if (rank == 0)
        CHECK_EQ(MPI_Publish_name("ocean model", MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(WORLD);
    CHECK_EQ(MPI_Lookup_name("ocean model", MPI_INFO_NULL, found), MPI_SUCCESS);
    CHECK(strcmp(found, port) == 0);
    CHECK_ERROR(MPI_Publish_name("ocean model", MPI_INFO_NULL, port), MPI_ERR_SERVICE,
                "published already");
    MPI_Barrier(WORLD);
    if (rank == 0)
        CHECK_EQ(MPI_Unpublish_name("ocean model", MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(WORLD);
    CHECK_ERROR(MPI_Lookup_name("ocean model", MPI_INFO_NULL, found), MPI_ERR_NAME, "ocean model");
    CHECK_ERROR(MPI_Unpublish_name("ocean model", MPI_INFO_NULL, port), MPI_ERR_SERVICE,
                "not published");
}

/* A connected socket between an even rank and the next. */
static int connect_pair(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    if (rank % 2) {
        MPI_Status status;
        MPI_Recv(&address, sizeof address, MPI_BYTE, rank - 1, 0, WORLD, &status);
        int bytes;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        CHECK_EQ(connect(end, (struct sockaddr *)&address, (socklen_t)bytes), 0);
        return end;
    }
    CHECK_EQ(bind(end, (struct sockaddr *)&address, sizeof address.sun_family), 0);
    listen(end, 1);
    getsockname(end, (struct sockaddr *)&address, &length);
    MPI_Ssend(&address, (int)length, MPI_BYTE, rank + 1, 0, WORLD);
    int accepted = accept(end, NULL, NULL);
    close(end);
    return accepted;
}

static void joining_leaves_the_socket_clean(void)
{
    int end = connect_pair();
    MPI_Comm inter;
    MPI_Comm_join(end, &inter);
    char letter;
    CHECK(write(end, "x", 1) == 1 && read(end, &letter, 1) == 1 && letter == 'x');
    check_peers(inter, LIST(rank ^ 1));
    expect_errors();
    if (rank % 2)
        CHECK_ERROR(MPI_Comm_join(end, &inter), MPI_ERR_OTHER, "fd");
    close(end);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(two_groups_meet_at_a_port),
        CASE(clients_queue_up_for_a_server),
        CASE(a_client_that_has_given_up_is_passed_over),
        CASE(a_closed_or_damaged_port_is_refused_at_once),
        CASE(a_name_is_found_while_it_is_published),
        CASE(joining_leaves_the_socket_clean),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
