/* What every C++ program imports from libmpi_cxx.so.40, under g++'s names.
 *
 * The mpi.h of Open MPI 4.1 defines most of the MPI:: classes inline, and those definitions call
 * these five functions. So a program needs them even if it uses only the C interface. */
#include "libmpi/binding/binding.h"
#include "mpi.h"

#define EXPORT __attribute__((visibility("default")))

/* An object of any of the classes. */
struct cxx_object {
    const void *virtual_functions;
    union {
        MPI_Comm comm;
        MPI_Datatype datatype;
        MPI_Win win;
    };
};

/* MPI::Comm::Comm(). The class is abstract, so a derived one sets the virtual functions next. */
EXPORT void comm_construct(struct cxx_object *self) __asm__("_ZN3MPI4CommC2Ev");
void comm_construct(struct cxx_object *self)
{
    self->comm = MPI_COMM_NULL;
}

/* MPI::Datatype::Free() */
EXPORT void datatype_free(struct cxx_object *self) __asm__("_ZN3MPI8Datatype4FreeEv");
void datatype_free(struct cxx_object *self)
{
    MPI_Type_free(&self->datatype);
}

/* MPI::Win::Free() */
EXPORT void win_free(struct cxx_object *self) __asm__("_ZN3MPI3Win4FreeEv");
void win_free(struct cxx_object *self)
{
    MPI_Win_free(&self->win);
}

/* The program has the vtable of MPI::Datatype. Its functions follow an offset and the type's id. */
extern const void *const datatype_vtable[] __asm__("_ZTVN3MPI8DatatypeE") __attribute__((weak));
enum { FIRST_VIRTUAL_FUNCTION = 2 };

typedef void cxx_user_function(const void *in, void *inout, int count,
                               const struct cxx_object *datatype);

/* MPI::Op::Init() makes an operation of the first of these, and then calls the second. */
EXPORT void ompi_mpi_cxx_op_intercept(void *in, void *inout, const int *count,
                                      const MPI_Datatype *datatype, cxx_user_function *function)
{
    const void *functions = datatype_vtable ? &datatype_vtable[FIRST_VIRTUAL_FUNCTION] : NULL;
    function(in, inout, *count, &(struct cxx_object){functions, .datatype = *datatype});
}

EXPORT void ompi_op_set_cxx_callback(MPI_Op op, void (*function)(void))
{
    if (op != MPI_OP_NULL)
        lam_binding_wrap_op(LAM_HANDLE_TO_INT(op), function);
}
