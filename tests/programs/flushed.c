/* Leaves text in a stream, and passes safe points until it is killed. Once the stream is flushed,
 * it prints whether the rank had begun to write its checkpoint by then. With an argument, it has a
 * request active at MPIX_Checkpoint_restore. */
#include "check.h"

#include <glob.h>
#include <mpi-ext.h>
#include <unistd.h>

static ssize_t report(void *unused, const char *text, size_t length)
{
    (void)unused, (void)text;
    glob_t files;
    int rc = glob("saved/*/rank-0", 0, NULL, &files);
    globfree(&files);
    dprintf(STDOUT_FILENO, "flushed %s the cut\n", rc == GLOB_NOMATCH ? "before" : "after");
    return (ssize_t)length;
}

int main(int argc, char **argv)
{
    static MPI_Request request;
    int restored;
    MPI_Init(&argc, &argv);
    if (argc > 1)
        MPI_Irecv(NULL, 0, MPI_INT, 0, 3, WORLD, &request);
    MPIX_Checkpoint_restore(&restored);
    fputs("text", fopencookie(NULL, "w", (cookie_io_functions_t){.write = report}));
    dprintf(STDOUT_FILENO, "fresh 0 %d\n", getpid());
    while (usleep(200) == 0)
        MPIX_Checkpoint();
    return MPI_Finalize();
}
