/* What MPICH's own C++ library imports beside mpi.h, so that it runs on Lamina as it is.
 *
 * It makes an object with a C++ function, and then names a proxy that is to call that function.
 * Nobody else knows an object that has just been made, so changing it needs no lock. */
#include "libmpi/attr/attr.h"
#include "libmpi/binding/binding.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/op/op.h"

#define EXPORT __attribute__((visibility("default")))

/* Operations */

typedef void op_proxy(void *in, void *inout, int count, MPI_Datatype type, void *function);

static void call_op_proxy(void *in, void *inout, const int *count, const MPI_Datatype *type,
                          op_proxy *proxy, void *function)
{
    proxy(in, inout, *count, *type, function);
}

EXPORT void MPII_Op_set_cxx(MPI_Op handle, lam_any_function *proxy)
{
    struct lam_op *op = lam_object_find(LAM_INDEX(handle), LAM_KIND_OP);
    if (!op)
        return;
    op->inner = (struct lam_closure){.function = proxy, .state = (void *)op->function};
    op->function = (lam_any_function *)call_op_proxy;
}

/* Error handlers */

enum owner_sort { OWNER_IS_COMM, OWNER_IS_FILE, OWNER_IS_WIN };

typedef void errhandler_proxy(enum owner_sort sort, void *owner, int *code, void *function);

#define CALL_ERRHANDLER_PROXY(name, sort)                                         \
    static void name(void *owner, int *code, const struct lam_closure *inner)     \
    {                                                                             \
        ((errhandler_proxy *)inner->function)((sort), owner, code, inner->state); \
    }

CALL_ERRHANDLER_PROXY(call_comm_proxy, OWNER_IS_COMM)
CALL_ERRHANDLER_PROXY(call_file_proxy, OWNER_IS_FILE)
CALL_ERRHANDLER_PROXY(call_win_proxy, OWNER_IS_WIN)

EXPORT void MPII_Errhandler_set_cxx(MPI_Errhandler handle, lam_any_function *proxy)
{
    struct lam_errhandler *errhandler = lam_object_find(LAM_INDEX(handle), LAM_KIND_ERRHANDLER);
    if (!errhandler)
        return;
    errhandler->inner =
        (struct lam_closure){.function = proxy, .state = (void *)errhandler->function};
    errhandler->function =
        (lam_any_function *)(errhandler->serves == LAM_KIND_COMM   ? call_comm_proxy
                             : errhandler->serves == LAM_KIND_FILE ? call_file_proxy
                                                                   : call_win_proxy);
}

/* With MPI::ERRORS_THROW_EXCEPTIONS a call returns its error, which the classes then throw. */
static void ignore_error(void *owner, const int *code)
{
    (void)owner, (void)code;
}

__attribute__((constructor)) static void define_throwing_errhandler(void)
{
    lam_binding_define_throwing_errhandler(ignore_error);
}

/* Attribute keys. Every handle that can have attributes is an int. */

enum { VALUE_IS_POINTER = 0 };

typedef int copy_proxy(lam_any_function *function, int owner, int keyval, void *state,
                       int value_sort, void *value, void *copy, int *copied);
typedef int delete_proxy(lam_any_function *function, int owner, int keyval, int value_sort,
                         void *value, void *state);

struct proxied_keyval {
    copy_proxy *copy_proxy;
    delete_proxy *delete_proxy;
    lam_any_function *copy, *delete;
    void *state;
};

static int call_copy_proxy(int owner, int keyval, const struct proxied_keyval *key, void *value,
                           void *copy, int *copied)
{
    return key->copy_proxy(key->copy, owner, keyval, key->state, VALUE_IS_POINTER, value, copy,
                           copied);
}

static int call_delete_proxy(int owner, int keyval, void *value, const struct proxied_keyval *key)
{
    return key->delete_proxy(key->delete, owner, keyval, VALUE_IS_POINTER, value, key->state);
}

EXPORT void MPII_Keyval_set_proxy(int number, copy_proxy *copy, delete_proxy *delete)
{
    struct lam_keyval *keyval = lam_object_find((unsigned)number, LAM_KIND_KEYVAL);
    if (!keyval)
        return;
    struct proxied_keyval proxied = {copy, delete, keyval->copy, keyval->delete, keyval->state};
    lam_binding_copy_keyval_state(number, &proxied, sizeof proxied);
    if (keyval->copy)
        keyval->copy = (lam_any_function *)call_copy_proxy;
    if (keyval->delete)
        keyval->delete = (lam_any_function *)call_delete_proxy;
}
