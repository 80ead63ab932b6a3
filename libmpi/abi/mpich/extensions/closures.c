/* MPICH's operations and error handlers with a state. Its C++ library has used them since 4.3. */
#include "libmpi/binding/binding.h"
#include "mpi.h"

#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))
#define WITH_PROFILING_NAME(name) \
    EXPORT __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))

typedef void destructor(void *state);
typedef void op_function(void *in, void *inout, MPI_Count count, MPI_Datatype type, void *state);

static void call_op(void *in, void *inout, const int *count, const MPI_Datatype *type,
                    op_function *function, void *state)
{
    function(in, inout, *count, *type, state);
}

EXPORT int PMPIX_Op_create_x(lam_any_function *function, destructor *destroy, int commute,
                             void *state, MPI_Op *op)
{
    lam_any_function *wrapper = function ? (lam_any_function *)call_op : NULL;
    int rc = PMPI_Op_create((MPI_User_function *)wrapper, commute, op);
    if (rc == MPI_SUCCESS)
        lam_binding_wrap_op(*op, (struct lam_closure){function, state, destroy});
    return rc;
}
WITH_PROFILING_NAME(MPIX_Op_create_x);

#define ERRHANDLER(Object)                                                                        \
    static void call_##Object##_errhandler(const MPI_##Object *owner, const int *code,            \
                                           const struct lam_closure *inner)                       \
    {                                                                                             \
        ((void (*)(MPI_##Object, int, void *))inner->function)(*owner, *code, inner->state);      \
    }                                                                                             \
    EXPORT int PMPIX_##Object##_create_errhandler_x(                                              \
        lam_any_function *function, destructor *destroy, void *state, MPI_Errhandler *handle)     \
    {                                                                                             \
        lam_any_function *wrapper =                                                               \
            function ? (lam_any_function *)call_##Object##_errhandler : NULL;                     \
        int rc = PMPI_##Object##_create_errhandler((MPI_##Object##_errhandler_function *)wrapper, \
                                                   handle);                                       \
        if (rc == MPI_SUCCESS)                                                                    \
            lam_binding_wrap_errhandler(*handle, (struct lam_closure){function, state, destroy}); \
        return rc;                                                                                \
    }                                                                                             \
    WITH_PROFILING_NAME(MPIX_##Object##_create_errhandler_x)

ERRHANDLER(Comm);
ERRHANDLER(File);
ERRHANDLER(Session);
ERRHANDLER(Win);
