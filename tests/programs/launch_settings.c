/* Prints what mpirun's flags have set inside MPI. With an argument it spawns a copy of itself,
 * which gets that as its mpi_initial_errhandler unless it is empty. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const char *handler_of(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    const char *name = handler == MPI_ERRORS_RETURN  ? "return"
                       : handler == MPI_ERRORS_ABORT ? "abort"
                                                     : "fatal";
    MPI_Errhandler_free(&handler);
    return name;
}

static void spawn(const char *program, const char *handler)
{
    MPI_Info info;
    MPI_Comm children;
    MPI_Info_create(&info);
    if (*handler)
        MPI_Info_set(info, "mpi_initial_errhandler", handler);
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    char name[64];
    int bytes = sizeof name, found, *universe_size;
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_string(info, "mpi_initial_errhandler", &bytes, name, &found);
    /* An error before MPI_Init goes to the initial handler too. */
    if (strcmp(name, "mpi_errors_return") == 0 && MPI_Info_delete(info, "absent") == MPI_SUCCESS)
        return 1;
    MPI_Info_free(&info);

    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe_size, &found);
    printf("%s %s %s %s %d\n", parent == MPI_COMM_NULL ? "first" : handler_of(parent), name,
           handler_of(MPI_COMM_WORLD), handler_of(MPI_COMM_SELF), *universe_size);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    else if (argc > 1)
        spawn(argv[0], argv[1]);
    return MPI_Finalize();
}
