/* launched WHAT [WORDS]: what a job can do, whoever launched it.
 *
 *   census     each rank reaches every other, and prints "RANK SIZE HOST NODE_SIZE APPNUM"
 *   hold       a census; then each rank prints "pid PID", and all wait for ever
 *   sessions   a census in each of two sessions, one after the other, with no MPI_Init
 *   run        rank 0 runs WORDS as a command
 *   daemons    rank 0 prints what spawning and publishing a name return
 *   port       two halves of the job connect through a port
 */
#include <mpi.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int condition)
{
    if (!condition)
        MPI_Abort(MPI_COMM_SELF, 99);
}

static void exchange(MPI_Comm comm, int rank, int size)
{
    enum { COUNT = 50000 };
    static int out[COUNT], in[COUNT];
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size;
        out[COUNT - 1] = rank;
        MPI_Sendrecv(out, COUNT, MPI_INT, (rank + step) % size, 0, in, COUNT, MPI_INT, from, 0,
                     comm, MPI_STATUS_IGNORE);
        require(in[COUNT - 1] == from);
    }
}

/* Counts the node's ranks by what they have stored in shared memory. */
static int count_neighbours(MPI_Comm comm)
{
    MPI_Comm node;
    MPI_Win window;
    MPI_Aint bytes;
    int size, unit, *marks, count = 0;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Win_allocate_shared(sizeof *marks, 1, MPI_INFO_NULL, node, &marks, &window);
    *marks = 1;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &marks);
    for (int i = 0; i < size; i++)
        count += marks[i];
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
    return count;
}

static void census(MPI_Comm comm)
{
    int rank, size, length, found = 0, *appnum;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Get_processor_name(host, &length);
    if (comm == MPI_COMM_WORLD)
        MPI_Comm_get_attr(comm, MPI_APPNUM, &appnum, &found);
    exchange(comm, rank, size);
    printf("%d %d %s %d %d\n", rank, size, host, count_neighbours(comm), found ? *appnum : 0);
    fflush(stdout);
}

static void census_in_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "census", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    census(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void print_outcome(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    puts(text);
}

static void use_daemons(void)
{
    MPI_Comm children;
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    print_outcome(MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                 &children, MPI_ERRCODES_IGNORE));
    print_outcome(MPI_Publish_name("service", MPI_INFO_NULL, "port"));
    print_outcome(MPI_Lookup_name("service", MPI_INFO_NULL, port));
}

static void connect_halves(int rank)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    (rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &both);
    MPI_Barrier(both);
    MPI_Comm_disconnect(&both);
    MPI_Comm_free(&half);
    printf("connected\n");
}

static void run(char **words)
{
    pid_t child;
    int status;
    require(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0 &&
            waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    const char *what = argv[1];
    if (strcmp(what, "sessions") == 0) {
        census_in_session();
        census_in_session();
        return 0;
    }
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(what, "census") == 0 || strcmp(what, "hold") == 0)
        census(MPI_COMM_WORLD);
    if (strcmp(what, "hold") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        printf("pid %d\n", getpid());
        fflush(stdout);
        for (;;)
            pause();
    }
    if (strcmp(what, "run") == 0 && rank == 0)
        run(argv + 2);
    if (strcmp(what, "daemons") == 0 && rank == 0)
        use_daemons();
    if (strcmp(what, "port") == 0)
        connect_halves(rank);
    MPI_Finalize();
    return 0;
}
