/* Works with its job, in ways that show an ABI's values, and then says which library it has. It is
 * also built with other MPIs' headers. With an argument, it first spawns that program. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void require(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "rank %d: wrong %s\n", rank, what);
        exit(1);
    }
}

static void pass_a_message_round(void)
{
    int count, sender, before = (rank + size - 1) % size, sum = rank;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 7, &sender, 1, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    require(status.MPI_SOURCE == before && status.MPI_TAG == 7 && count == 1, "status");
    MPI_Recv(&sender, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sender == before && sum == size * (size - 1) / 2, "data");
}

static void use_constants_that_may_be_symbols(void)
{
    int key, found, degree, weighted, *value;
    MPI_Comm graph, copy;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, MPI_UNWEIGHTED, 1, &rank,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &degree, &degree, &weighted);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(graph, key, &size);
    MPI_Comm_dup(graph, &copy);
    MPI_Comm_get_attr(copy, key, &value, &found);
    require(!weighted && found && value == &size, "graph or attribute");
    MPI_Comm_free(&copy);
    MPI_Comm_free(&graph);
}

static void share_a_file_and_an_error(void)
{
    MPI_File file;
    int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, class;
    require(MPI_File_open(MPI_COMM_WORLD, "shared", amode, MPI_INFO_NULL, &file) == MPI_SUCCESS,
            "file");
    file = MPI_File_f2c(MPI_File_c2f(file));
    require(MPI_File_seek_shared(file, 0, MPI_SEEK_END) == MPI_SUCCESS, "seek");
    require(MPI_File_close(&file) == MPI_SUCCESS && file == MPI_FILE_NULL, "closed file");

    MPI_Comm other;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Comm_connect("no port", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other), &class);
    require(class == MPI_ERR_PORT, "error class");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pass_a_message_round();
    use_constants_that_may_be_symbols();

    MPI_Comm family;
    MPI_Comm_get_parent(&family);
    if (argc > 1)
        MPI_Comm_spawn(argv[1], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &family,
                       MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL)
        MPI_Comm_disconnect(&family);
    else
        share_a_file_and_an_error();

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    printf("%d of %d: %s\n", rank, size, version);
    return MPI_Finalize();
}
