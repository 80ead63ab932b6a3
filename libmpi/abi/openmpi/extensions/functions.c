/* The C functions that only Open MPI's ABI has. */
#include "mpi.h"

#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

#define ATTRIBUTE_CALLBACKS(prefix, Handle)                                                       \
    EXPORT int prefix##NULL_COPY_FN(UNUSED Handle owner, UNUSED int keyval, UNUSED void *state,   \
                                    UNUSED void *value, UNUSED void *copy, int *copied)           \
    {                                                                                             \
        *copied = false;                                                                          \
        return MPI_SUCCESS;                                                                       \
    }                                                                                             \
    EXPORT int prefix##DUP_FN(UNUSED Handle owner, UNUSED int keyval, UNUSED void *state,         \
                              void *value, void *copy, int *copied)                               \
    {                                                                                             \
        *(void **)copy = value;                                                                   \
        *copied = true;                                                                           \
        return MPI_SUCCESS;                                                                       \
    }                                                                                             \
    EXPORT int prefix##NULL_DELETE_FN(UNUSED Handle owner, UNUSED int keyval, UNUSED void *value, \
                                      UNUSED void *state)                                         \
    {                                                                                             \
        return MPI_SUCCESS;                                                                       \
    }

ATTRIBUTE_CALLBACKS(OMPI_C_MPI_, MPI_Comm)
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_COMM_, MPI_Comm)
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_TYPE_, MPI_Datatype)
ATTRIBUTE_CALLBACKS(OMPI_C_MPI_WIN_, MPI_Win)

/* Programs that can use a GPU ask whether MPI takes pointers into its memory. */
static int no_support(void)
{
    return 0;
}

EXPORT int MPIX_Query_cuda_support(void) __attribute__((alias("no_support")));
EXPORT int MPIX_Query_rocm_support(void) __attribute__((alias("no_support")));

/* A session takes no hints once it has begun, so all that is left to do is to check the handles. */
EXPORT int PMPI_Session_set_info(MPI_Session session, MPI_Info info)
{
    int unused;
    return PMPI_Session_get_num_psets(session, info, &unused);
}

EXPORT int MPI_Session_set_info(MPI_Session session, MPI_Info info)
    __attribute__((weak, alias("PMPI_Session_set_info")));
