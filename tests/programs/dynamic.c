/* Jobs that meet, for tests/mpi/test_dynamic.py. The first argument is the role. */
#include "check.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static bool merging; /* The last argument is "merge". */

static void merge_and_broadcast_nothing(MPI_Comm inter)
{
    MPI_Comm merged;
    int members;
    MPI_Intercomm_merge(inter, 0, &merged);
    MPI_Comm_size(merged, &members);
    for (int root = 0; root < members; root++)
        MPI_Bcast(NULL, 0, MPI_INT, root, merged);
    MPI_Comm_free(&merged);
}

/* Both sides learn the other's size by a collective, and part. */
static int count_and_part(MPI_Comm inter)
{
    int others;
    if (merging)
        merge_and_broadcast_nothing(inter);
    MPI_Allreduce(&(int){1}, &others, 1, MPI_INT, MPI_SUM, inter);
    MPI_Comm_disconnect(&inter);
    return others;
}

static int open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void spawn_rounds(int rounds, int children, const char *host)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (host)
        MPI_Info_set(info, "host", host);
    int at_first = 0;
    for (int round = 0; round < rounds; round++) {
        MPI_Comm inter;
        MPI_Comm_spawn(program_invocation_name, (char *[]){"child", NULL}, children, info, 0, WORLD,
                       &inter, MPI_ERRCODES_IGNORE);
        if (rank == 0) {
            char name[MPI_MAX_PROCESSOR_NAME];
            MPI_Recv(name, sizeof name, MPI_CHAR, 0, 0, inter, MPI_STATUS_IGNORE);
            CHECK(!host || strcmp(name, host) == 0);
        }
        CHECK_EQ(count_and_part(inter), children);
        if (round == 0)
            at_first = open_descriptors();
    }
    /* The last few connections may still be closing. */
    CHECK(open_descriptors() <= at_first + 8);
    MPI_Info_free(&info);
    if (rank == 0)
        printf("%d rounds\n", rounds);
}

static void be_child(void)
{
    MPI_Comm parent;
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    MPI_Comm_get_parent(&parent);
    MPI_Get_processor_name(name, &(int){0});
    if (rank == 0)
        MPI_Send(name, sizeof name, MPI_CHAR, 0, 0, parent);
    count_and_part(parent);
}

/* Prints its port. Without `accepts` it ends without closing it. */
static void serve(int accepts)
{
    char port[MPI_MAX_PORT_NAME];
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("service", MPI_INFO_NULL, port);
        printf("%s\n", port);
        fflush(stdout);
    }
    if (!accepts)
        return;
    MPI_Comm inter;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
    int clients = count_and_part(inter);
    if (rank == 0)
        printf("served %d\n", clients);
}

static void visit(const char *given_port)
{
    char port[MPI_MAX_PORT_NAME];
    if (!given_port)
        MPI_Lookup_name("service", MPI_INFO_NULL, port);
    MPI_Comm inter;
    MPI_Comm_connect(given_port ? given_port : port, MPI_INFO_NULL, 0, WORLD, &inter);
    int servers = count_and_part(inter);
    if (rank == 0)
        printf("met %d\n", servers);
}

static MPI_Comm meet(const char *given_port)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    if (!given_port && rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        printf("%s\n", port);
        fflush(stdout);
    }
    if (given_port)
        MPI_Comm_connect(given_port, MPI_INFO_NULL, 0, WORLD, &inter);
    else
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    return inter;
}

static void check_death(int rc)
{
    int class;
    MPI_Error_class(rc, &class);
    CHECK(class == MPI_ERR_PROC_ABORTED || class == MPIX_ERR_PROC_FAILED);
}

/* Only the roots have exchanged messages when the client dies. */
static void wait_for_a_dying_client(void)
{
    MPI_Comm inter = meet(NULL);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, inter, &request);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, inter);
    check_death(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE));
    check_death(MPI_Probe(MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE));
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_death(MPI_Recv(NULL, 0, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE));
    check_death(MPI_Barrier(inter));
    MPI_Comm_disconnect(&inter);
    puts("noticed");
}

static void connect_and_die(const char *port)
{
    MPI_Comm inter = meet(port);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        raise(SIGKILL);
    }
    pause();
}

/* A client that finalizes without disconnecting has not died, so a wildcard goes on waiting. */
static void outlast_a_client(void)
{
    MPI_Comm inter = meet(NULL), merged;
    MPI_Request request;
    int done;
    MPI_Intercomm_merge(inter, 0, &merged);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, merged, &request);
    check_death(MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
    usleep(200000);
    CHECK_EQ(MPI_Test(&request, &done, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, merged);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    puts("received");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    merging = strcmp(argv[argc - 1], "merge") == 0;
    if (strcmp(argv[1], "spawn") == 0)
        spawn_rounds((int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10), argv[4]);
    else if (strcmp(argv[1], "child") == 0)
        be_child();
    else if (strcmp(argv[1], "mourner") == 0)
        wait_for_a_dying_client();
    else if (strcmp(argv[1], "mortal") == 0)
        connect_and_die(argv[2]);
    else if (strcmp(argv[1], "stayer") == 0)
        outlast_a_client();
    else if (strcmp(argv[1], "leaver") == 0)
        MPI_Intercomm_merge(meet(argv[2]), 1, &(MPI_Comm){MPI_COMM_NULL});
    else if (strcmp(argv[1], "client") == 0)
        visit(argv[2]);
    else
        serve(strcmp(argv[1], "server") == 0);
    return MPI_Finalize();
}
