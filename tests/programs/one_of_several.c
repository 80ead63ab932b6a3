/* One of several MPI programs that a script runs in a row. Its first argument is a number that
 * marks its messages, and the others are steps. Rank 0 prints the number and the size of the world.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int mark, rank, size;

static void require(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "program %d, rank %d: wrong %s\n", mark, rank, what);
        exit(1);
    }
}

/* Leaves a second message behind, which the next program must not get. */
static void exchange(void)
{
    int got, sum, next = (rank + 1) % size;
    MPI_Sendrecv(&mark, 1, MPI_INT, next, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&mark, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&mark, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(got == mark && sum == mark * size, "message");
}

static void spawn(const char *program)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){"0", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

static void publish(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("left behind", MPI_INFO_NULL, port);
}

/* The port's name is in a file, and each client sends its mark. */
static void serve_client(void)
{
    static char port[MPI_MAX_PORT_NAME];
    static int clients;
    if (!*port) {
        MPI_Open_port(MPI_INFO_NULL, port);
        require(symlink(port, "port") == 0, "link");
    }
    int got;
    MPI_Comm client;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
    MPI_Recv(&got, 1, MPI_INT, 1, 0, client, MPI_STATUS_IGNORE);
    require(got == ++clients, "client");
    MPI_Comm_disconnect(&client);
}

static void call_server(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm server;
    require(readlink("port", port, sizeof port - 1) > 0, "link");
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
    if (rank == 1)
        MPI_Send(&mark, 1, MPI_INT, 0, 0, server);
    MPI_Comm_disconnect(&server);
}

/* Goes on with the ranks that are alive, one of which must be missing. */
static void shrink(void)
{
    MPI_Comm survivors;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    require(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS || rank > 0, "success");
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    require(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors) == MPI_SUCCESS, "shrinking");
    MPI_Comm_size(survivors, &size);
    MPI_Comm_free(&survivors);
}

static void run(const char *command)
{
    require(system(command) == 0, "command"); /* NOLINT(cert-env33-c) */
}

static void take_step(const char *step, const char *program)
{
    if (strcmp(step, "exchange") == 0)
        exchange();
    else if (strcmp(step, "spawn") == 0)
        spawn(program);
    else if (strcmp(step, "publish") == 0 && rank == 0)
        publish();
    else if (strcmp(step, "accept") == 0)
        serve_client();
    else if (strcmp(step, "connect") == 0)
        call_server();
    else if (strcmp(step, "shrink") == 0)
        shrink();
    else if (strcmp(step, "die") == 0 && rank == size - 1)
        raise(SIGKILL);
    else if (strcmp(step, "hang") == 0)
        MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, mark, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (strncmp(step, "during=", strlen("during=")) == 0)
        run(strchr(step, '=') + 1);
}

static int use_a_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "session") == 0)
        return use_a_session();
    MPI_Init(NULL, NULL);
    mark = (int)strtol(argv[1], NULL, 10);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 2; i < argc; i++)
        take_step(argv[i], argv[0]);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    else if (rank == 0)
        printf("%d:%d\n", mark, size);
    fflush(stdout);
    MPI_Finalize();
    for (int i = 2; i < argc; i++)
        if (strncmp(argv[i], "after=", strlen("after=")) == 0)
            run(strchr(argv[i], '=') + 1);
        else if (strcmp(argv[i], "reopen") == 0)
            use_a_session();
    return 0;
}
