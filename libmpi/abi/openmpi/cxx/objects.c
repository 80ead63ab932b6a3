/* The predefined objects of the MPI:: namespace, and the members that are not inline. */
#include "libmpi/abi/openmpi/cxx/cxx.h"

#include <stdio.h>
#include <stdlib.h>

/* A mangled name begins with its length. */
#define EACH_OBJECT(DO)                                                       \
    DO(9Intracomm, 10COMM_WORLD, MPI_COMM_WORLD)                              \
    DO(9Intracomm, 9COMM_SELF, MPI_COMM_SELF)                                 \
    DO(9Comm_Null, 9COMM_NULL, MPI_COMM_NULL)                                 \
    DO(5Group, 10GROUP_NULL, MPI_GROUP_NULL)                                  \
    DO(5Group, 11GROUP_EMPTY, MPI_GROUP_EMPTY)                                \
    DO(3Win, 8WIN_NULL, MPI_WIN_NULL)                                         \
    DO(4Info, 9INFO_NULL, MPI_INFO_NULL)                                      \
    DO(4File, 9FILE_NULL, MPI_FILE_NULL)                                      \
    DO(7Request, 12REQUEST_NULL, MPI_REQUEST_NULL)                            \
    DO(10Errhandler, 15ERRHANDLER_NULL, MPI_ERRHANDLER_NULL)                  \
    DO(10Errhandler, 16ERRORS_ARE_FATAL, MPI_ERRORS_ARE_FATAL)                \
    DO(10Errhandler, 13ERRORS_RETURN, MPI_ERRORS_RETURN)                      \
    DO(10Errhandler, 23ERRORS_THROW_EXCEPTIONS, MPIX_ERRORS_THROW_EXCEPTIONS) \
    DO(2Op, 7OP_NULL, MPI_OP_NULL)                                            \
    DO(2Op, 3MAX, MPI_MAX)                                                    \
    DO(2Op, 3MIN, MPI_MIN)                                                    \
    DO(2Op, 3SUM, MPI_SUM)                                                    \
    DO(2Op, 4PROD, MPI_PROD)                                                  \
    DO(2Op, 6MAXLOC, MPI_MAXLOC)                                              \
    DO(2Op, 6MINLOC, MPI_MINLOC)                                              \
    DO(2Op, 4BAND, MPI_BAND)                                                  \
    DO(2Op, 3BOR, MPI_BOR)                                                    \
    DO(2Op, 4BXOR, MPI_BXOR)                                                  \
    DO(2Op, 4LAND, MPI_LAND)                                                  \
    DO(2Op, 3LOR, MPI_LOR)                                                    \
    DO(2Op, 4LXOR, MPI_LXOR)                                                  \
    DO(2Op, 7REPLACE, MPI_REPLACE)                                            \
    DO(8Datatype, 4CHAR, MPI_CHAR)                                            \
    DO(8Datatype, 5SHORT, MPI_SHORT)                                          \
    DO(8Datatype, 3INT, MPI_INT)                                              \
    DO(8Datatype, 4LONG, MPI_LONG)                                            \
    DO(8Datatype, 11SIGNED_CHAR, MPI_SIGNED_CHAR)                             \
    DO(8Datatype, 13UNSIGNED_CHAR, MPI_UNSIGNED_CHAR)                         \
    DO(8Datatype, 14UNSIGNED_SHORT, MPI_UNSIGNED_SHORT)                       \
    DO(8Datatype, 8UNSIGNED, MPI_UNSIGNED)                                    \
    DO(8Datatype, 13UNSIGNED_LONG, MPI_UNSIGNED_LONG)                         \
    DO(8Datatype, 9LONG_LONG, MPI_LONG_LONG)                                  \
    DO(8Datatype, 13LONG_LONG_INT, MPI_LONG_LONG_INT)                         \
    DO(8Datatype, 18UNSIGNED_LONG_LONG, MPI_UNSIGNED_LONG_LONG)               \
    DO(8Datatype, 5FLOAT, MPI_FLOAT)                                          \
    DO(8Datatype, 6DOUBLE, MPI_DOUBLE)                                        \
    DO(8Datatype, 11LONG_DOUBLE, MPI_LONG_DOUBLE)                             \
    DO(8Datatype, 4BYTE, MPI_BYTE)                                            \
    DO(8Datatype, 6PACKED, MPI_PACKED)                                        \
    DO(8Datatype, 5WCHAR, MPI_WCHAR)                                          \
    DO(8Datatype, 9FLOAT_INT, MPI_FLOAT_INT)                                  \
    DO(8Datatype, 10DOUBLE_INT, MPI_DOUBLE_INT)                               \
    DO(8Datatype, 8LONG_INT, MPI_LONG_INT)                                    \
    DO(8Datatype, 9SHORT_INT, MPI_SHORT_INT)                                  \
    DO(8Datatype, 15LONG_DOUBLE_INT, MPI_LONG_DOUBLE_INT)                     \
    DO(8Datatype, 7INTEGER, MPI_INTEGER)                                      \
    DO(8Datatype, 8INTEGER1, MPI_INTEGER1)                                    \
    DO(8Datatype, 8INTEGER2, MPI_INTEGER2)                                    \
    DO(8Datatype, 8INTEGER4, MPI_INTEGER4)                                    \
    DO(8Datatype, 4REAL, MPI_REAL)                                            \
    DO(8Datatype, 5REAL2, MPI_REAL2)                                          \
    DO(8Datatype, 5REAL4, MPI_REAL4)                                          \
    DO(8Datatype, 5REAL8, MPI_REAL8)                                          \
    DO(8Datatype, 16DOUBLE_PRECISION, MPI_DOUBLE_PRECISION)                   \
    DO(8Datatype, 7LOGICAL, MPI_LOGICAL)                                      \
    DO(8Datatype, 9CHARACTER, MPI_CHARACTER)                                  \
    DO(8Datatype, 13DATATYPE_NULL, MPI_DATATYPE_NULL)                         \
    DO(8Datatype, 6TWOINT, MPI_2INT)                                          \
    DO(8Datatype, 7TWOREAL, MPI_2REAL)                                        \
    DO(8Datatype, 19TWODOUBLE_PRECISION, MPI_2DOUBLE_PRECISION)               \
    DO(8Datatype, 10TWOINTEGER, MPI_2INTEGER)                                 \
    DO(8Datatype, 9F_COMPLEX, MPI_COMPLEX)                                    \
    DO(8Datatype, 16F_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX)                     \
    DO(8Datatype, 4BOOL, MPI_CXX_BOOL)                                        \
    DO(8Datatype, 7COMPLEX, MPI_CXX_FLOAT_COMPLEX)                            \
    DO(8Datatype, 14DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX)                   \
    DO(8Datatype, 19LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX)

#define IN_NAMESPACE(name) __asm__("_ZN3MPI" #name "E")

#define DEFINE(Class, name, handle) \
    LAM_CXX_EXPORT struct lam_cxx_object cxx_##name IN_NAMESPACE(name);
EACH_OBJECT(DEFINE)

LAM_CXX_EXPORT void *const cxx_bottom IN_NAMESPACE(6BOTTOM) = MPI_BOTTOM;
LAM_CXX_EXPORT void *const cxx_in_place IN_NAMESPACE(8IN_PLACE) = MPI_IN_PLACE;
LAM_CXX_EXPORT char **cxx_argv_null IN_NAMESPACE(9ARGV_NULL) = MPI_ARGV_NULL;
LAM_CXX_EXPORT char ***cxx_argvs_null IN_NAMESPACE(10ARGVS_NULL) = MPI_ARGVS_NULL;
LAM_CXX_EXPORT int cxx_errno IN_NAMESPACE(9mpi_errno);

/* A vtable starts with an offset and the type's id. No class has more functions than this. */
enum { FIRST_VIRTUAL_FUNCTION = 2, MOST_VIRTUAL_FUNCTIONS = 96 };

static lam_any_function *refusals[MOST_VIRTUAL_FUNCTIONS];

static void refuse_virtual_call(void)
{
    fputs("The program calls a virtual function of Open MPI's MPI:: classes, but does not export "
          "their vtables. Rebuild it with g++, and without -fvisibility=hidden.\n",
          stderr);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

const void *lam_cxx_virtual_functions(const void *const *vtable)
{
    return vtable ? &vtable[FIRST_VIRTUAL_FUNCTION] : (const void *)refusals;
}

/* This is what Open MPI does unless it was configured for exceptions, which packages are not. */
static void note_error(void *owner, const int *code)
{
    (void)owner;
    fputs("Open MPI's MPI::ERRORS_THROW_EXCEPTIONS throws nothing: MPI::mpi_errno has the error.\n",
          stderr);
    cxx_errno = *code;
}

__attribute__((constructor)) static void construct_objects(void)
{
    for (int i = 0; i < MOST_VIRTUAL_FUNCTIONS; i++)
        refusals[i] = refuse_virtual_call;
    lam_binding_define_throwing_errhandler(note_error);
#define CONSTRUCT(Class, name, handle) cxx_##name = LAM_CXX_OBJECT(Class, handle);
    EACH_OBJECT(CONSTRUCT)
}

/* MPI::Init() ends with this, for which nothing is left to do. */
LAM_CXX_EXPORT void initialize_intercepts(void) __asm__("_ZN3MPI20InitializeInterceptsEv");
void initialize_intercepts(void)
{
}

/* MPI::Comm is abstract, so a derived class sets the virtual functions after its constructors. */
LAM_CXX_EXPORT void comm_construct(struct lam_cxx_object *self) __asm__("_ZN3MPI4CommC2Ev");
void comm_construct(struct lam_cxx_object *self)
{
    self->handle = MPI_COMM_NULL;
}

LAM_CXX_EXPORT void
comm_copy(struct lam_cxx_object *self,
          const struct lam_cxx_object *other) __asm__("_ZN3MPI4CommC2ERKNS_9Comm_NullE");
void comm_copy(struct lam_cxx_object *self, const struct lam_cxx_object *other)
{
    self->handle = other->handle;
}

#define DESTROYING_MEMBER(name, Handle, function)                                             \
    LAM_CXX_EXPORT void cxx_##function(struct lam_cxx_object *) __asm__("_ZN3MPI" name "Ev"); \
    void cxx_##function(struct lam_cxx_object *self)                                          \
    {                                                                                         \
        Handle handle = self->handle;                                                         \
        function(&handle);                                                                    \
        self->handle = handle;                                                                \
    }

DESTROYING_MEMBER("8Datatype4Free", MPI_Datatype, MPI_Type_free)
DESTROYING_MEMBER("4File5Close", MPI_File, MPI_File_close)
DESTROYING_MEMBER("3Win4Free", MPI_Win, MPI_Win_free)
