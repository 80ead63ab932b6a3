/* Calls the program's C++ callbacks, which take objects where those of C take handles. */
#include "libmpi/abi/openmpi/cxx/cxx.h"

#include <stdbool.h>
#include <stdlib.h>

/* The object for a handle. A communicator's class follows from its sort. */

static struct lam_cxx_object object_of_Comm(MPI_Comm comm)
{
    int is_inter = false, topology = MPI_UNDEFINED;
    if (comm != MPI_COMM_NULL) {
        PMPI_Comm_test_inter(comm, &is_inter);
        PMPI_Topo_test(comm, &topology);
    }
    return is_inter                ? LAM_CXX_OBJECT(9Intercomm, comm)
           : topology == MPI_CART  ? LAM_CXX_OBJECT(8Cartcomm, comm)
           : topology == MPI_GRAPH ? LAM_CXX_OBJECT(9Graphcomm, comm)
                                   : LAM_CXX_OBJECT(9Intracomm, comm);
}

static struct lam_cxx_object object_of_Datatype(MPI_Datatype type)
{
    return LAM_CXX_OBJECT(8Datatype, type);
}

static struct lam_cxx_object object_of_File(MPI_File file)
{
    return LAM_CXX_OBJECT(4File, file);
}

static struct lam_cxx_object object_of_Win(MPI_Win win)
{
    return LAM_CXX_OBJECT(3Win, win);
}

/* Operations. MPI::Op::Init() makes one of the first function here, and then calls the second. */

typedef void op_function(const void *in, void *inout, int count, const struct lam_cxx_object *type);

LAM_CXX_EXPORT void ompi_mpi_cxx_op_intercept(void *in, void *inout, const int *count,
                                              const MPI_Datatype *type, op_function *function)
{
    struct lam_cxx_object object = object_of_Datatype(*type);
    function(in, inout, *count, &object);
}

LAM_CXX_EXPORT void ompi_op_set_cxx_callback(MPI_Op op, lam_any_function *function)
{
    if (op != MPI_OP_NULL)
        lam_binding_wrap_op(LAM_HANDLE_TO_INT(op), (struct lam_closure){.function = function});
}

/* Error handlers. Create_errhandler() gets the address for its result as a hidden first argument,
 * except on AArch64, where that comes in a register which C cannot reach. */
#ifndef __aarch64__

typedef void errhandler_function(struct lam_cxx_object *owner, int *code, ...);

#define CREATE_ERRHANDLER(Class, mangled)                                                        \
    static void call_##Class##_errhandler(const MPI_##Class *owner, int *code,                   \
                                          const struct lam_closure *inner)                       \
    {                                                                                            \
        struct lam_cxx_object object = object_of_##Class(*owner);                                \
        ((errhandler_function *)inner->function)(&object, code);                                 \
    }                                                                                            \
    LAM_CXX_EXPORT void *create_##Class##_errhandler(                                            \
        struct lam_cxx_object *,                                                                 \
        lam_any_function *) __asm__("_ZN3MPI" mangled "17Create_errhandlerEPFvRS0_PizE");        \
    void *create_##Class##_errhandler(struct lam_cxx_object *result, lam_any_function *function) \
    {                                                                                            \
        MPI_Errhandler handle = MPI_ERRHANDLER_NULL;                                             \
        lam_any_function *wrapper =                                                              \
            function ? (lam_any_function *)call_##Class##_errhandler : NULL;                     \
        if (PMPI_##Class##_create_errhandler((MPI_##Class##_errhandler_function *)wrapper,       \
                                             &handle) == MPI_SUCCESS)                            \
            lam_binding_wrap_errhandler(LAM_HANDLE_TO_INT(handle),                               \
                                        (struct lam_closure){.function = function});             \
        *result = LAM_CXX_OBJECT(10Errhandler, handle);                                          \
        return result;                                                                           \
    }

CREATE_ERRHANDLER(Comm, "4Comm")
CREATE_ERRHANDLER(File, "4File")
CREATE_ERRHANDLER(Win, "3Win")

#endif

/* Attribute keys. Either callback may be of C or of C++. */

struct cxx_keyval {
    int (*c_copy)(void *owner, int keyval, void *state, void *value, void *copy, int *copied);
    int (*c_delete)(void *owner, int keyval, void *value, void *state);
    int (*copy)(struct lam_cxx_object *owner, int keyval, void *state, void *value, void *copy,
                bool *copied);
    int (*delete)(struct lam_cxx_object *owner, int keyval, void *value, void *state);
    void *state;
};

static int copy_attribute(struct lam_cxx_object owner, int keyval, const struct cxx_keyval *key,
                          void *value, void *copy, int *copied)
{
    if (key->c_copy)
        return key->c_copy(owner.handle, keyval, key->state, value, copy, copied);
    bool flag = false;
    int rc = key->copy ? key->copy(&owner, keyval, key->state, value, copy, &flag) : MPI_SUCCESS;
    *copied = flag;
    return rc;
}

static int delete_attribute(struct lam_cxx_object owner, int keyval, void *value,
                            const struct cxx_keyval *key)
{
    if (key->c_delete)
        return key->c_delete(owner.handle, keyval, value, key->state);
    return key->delete ? key->delete (&owner, keyval, value, key->state) : MPI_SUCCESS;
}

#define CREATE_KEYVAL(Class, create, mangled)                                                    \
    static int copy_##Class##_attribute(MPI_##Class owner, int keyval, void *key, void *value,   \
                                        void *copy, int *copied)                                 \
    {                                                                                            \
        return copy_attribute(object_of_##Class(owner), keyval, key, value, copy, copied);       \
    }                                                                                            \
    static int delete_##Class##_attribute(MPI_##Class owner, int keyval, void *value, void *key) \
    {                                                                                            \
        return delete_attribute(object_of_##Class(owner), keyval, value, key);                   \
    }                                                                                            \
    LAM_CXX_EXPORT int create_##Class##_keyval(void *, void *, void *, void *, void *,           \
                                               int *) __asm__(mangled);                          \
    int create_##Class##_keyval(void *c_copy, void *c_delete, void *copy, void *delete,          \
                                void *state, int *keyval)                                        \
    {                                                                                            \
        struct cxx_keyval key = {c_copy, c_delete, copy, delete, state};                         \
        int rc = create(copy_##Class##_attribute, delete_##Class##_attribute, keyval, NULL);     \
        if (rc == MPI_SUCCESS)                                                                   \
            lam_binding_copy_keyval_state(*keyval, &key, sizeof key);                            \
        return rc;                                                                               \
    }

CREATE_KEYVAL(Comm, PMPI_Comm_create_keyval,
              "_ZN3MPI4Comm16do_create_keyvalEPFiP19ompi_communicator_tiPvS3_S3_PiEPFiS2_iS3_S3_"
              "EPFiRKS0_iS3_S3_S3_RbEPFiRS0_iS3_S3_ES3_Ri")
CREATE_KEYVAL(Datatype, PMPI_Type_create_keyval,
              "_ZN3MPI8Datatype16do_create_keyvalEPFiP15ompi_datatype_tiPvS3_S3_PiEPFiS2_iS3_S3_"
              "EPFiRKS0_iS3_PKvS3_RbEPFiRS0_iS3_S3_ES3_Ri")
CREATE_KEYVAL(Win, PMPI_Win_create_keyval,
              "_ZN3MPI3Win16do_create_keyvalEPFiP10ompi_win_tiPvS3_S3_PiEPFiS2_iS3_S3_EPFiRKS0_iS3_"
              "S3_S3_RbEPFiRS0_iS3_S3_ES3_Ri")

/* Generalised requests. MPI::Grequest::Start() makes their state with operator new. */

struct cxx_status {
    const void *virtual_functions;
    MPI_Status status;
};

struct cxx_grequest {
    void *state;
    int (*query)(void *state, struct cxx_status *status);
    int (*free)(void *state);
    int (*cancel)(void *state, bool complete);
};

extern void operator_delete(void *memory) __asm__("_ZdlPv")
    __attribute__((weak, visibility("default")));

LAM_CXX_EXPORT int ompi_mpi_cxx_grequest_query_fn_intercept(struct cxx_grequest *request,
                                                            MPI_Status *status)
{
    struct cxx_status object = {lam_cxx_virtual_functions(lam_cxx_vtable_6Status), *status};
    int rc = request->query(request->state, &object);
    *status = object.status;
    return rc;
}

LAM_CXX_EXPORT int ompi_mpi_cxx_grequest_free_fn_intercept(struct cxx_grequest *request)
{
    int rc = request->free(request->state);
    if (operator_delete)
        operator_delete(request);
    return rc;
}

LAM_CXX_EXPORT int ompi_mpi_cxx_grequest_cancel_fn_intercept(struct cxx_grequest *request,
                                                             int complete)
{
    return request->cancel(request->state, complete);
}
