/* libmpi_cxx.so.40 has what the mpi.h of Open MPI 4.1 does not define inline of the MPI:: classes,
 * under the mangled names. Even a C++ program that uses only the C interface imports some of it.
 *
 * g++ puts the inline functions, and the classes' vtables, into every file that includes that
 * header. So the objects here point to the program's vtables, and this library has none. */
#pragma once

#include "libmpi/binding/binding.h"
#include "mpi.h"

#define LAM_CXX_EXPORT __attribute__((visibility("default")))

/* An object of any class that wraps a handle. Each of Open MPI's handles is a pointer. */
struct lam_cxx_object {
    const void *virtual_functions;
    void *handle;
};

/* A class goes by its mangled name within the namespace. */
#define LAM_CXX_VTABLE(Class)                                                         \
    extern const void *const lam_cxx_vtable_##Class[] __asm__("_ZTVN3MPI" #Class "E") \
        __attribute__((weak, visibility("default")))

LAM_CXX_VTABLE(8Cartcomm);
LAM_CXX_VTABLE(9Comm_Null);
LAM_CXX_VTABLE(8Datatype);
LAM_CXX_VTABLE(10Errhandler);
LAM_CXX_VTABLE(4File);
LAM_CXX_VTABLE(9Graphcomm);
LAM_CXX_VTABLE(5Group);
LAM_CXX_VTABLE(4Info);
LAM_CXX_VTABLE(9Intercomm);
LAM_CXX_VTABLE(9Intracomm);
LAM_CXX_VTABLE(2Op);
LAM_CXX_VTABLE(7Request);
LAM_CXX_VTABLE(6Status);
LAM_CXX_VTABLE(3Win);

/* The functions of a vtable. If the program has hidden that, these end the job with a message. */
const void *lam_cxx_virtual_functions(const void *const *vtable);

#define LAM_CXX_OBJECT(Class, handle) \
    ((struct lam_cxx_object){lam_cxx_virtual_functions(lam_cxx_vtable_##Class), (handle)})
