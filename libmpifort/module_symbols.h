/* Defines in C what gfortran puts in the object file of a module, for the modules of other MPIs. */
#pragma once

#include "libmpifort/call.h"

#include <string.h>

#define LAM_FORTRAN_IN_MODULE(module, name) __asm__("__" #module "_MOD_" #name)

/* An operator that compares two handles. */
#define LAM_FORTRAN_COMPARISON(module, name, comparison)                            \
    LAM_FORTRAN_EXPORT MPI_Fint module##_##name(const MPI_Fint *, const MPI_Fint *) \
        LAM_FORTRAN_IN_MODULE(module, name);                                        \
    MPI_Fint module##_##name(const MPI_Fint *left, const MPI_Fint *right)           \
    {                                                                               \
        return *left comparison * right;                                            \
    }

/* What a polymorphic variable knows of its type. SELECT TYPE compares the hash. */
struct lam_fortran_vtab {
    int32_t hash;
    size_t bytes;
    const struct lam_fortran_vtab *extends;
    void *default_value;
    void (*copy)(const void *from, void *to);
    void (*finalize)(void), (*deallocate)(void);
};

/* A derived type of plain data. `type` is gfortran's name for it, such as mpi_types_Mpi_comm. */
#define LAM_FORTRAN_DERIVED_TYPE(module, type, size, type_hash)                     \
    LAM_FORTRAN_EXPORT _Alignas(8) char default_##type[size] LAM_FORTRAN_IN_MODULE( \
        module, __def_init_##type);                                                 \
    LAM_FORTRAN_EXPORT void copy_##type(const void *, void *)                       \
        LAM_FORTRAN_IN_MODULE(module, __copy_##type);                               \
    void copy_##type(const void *from, void *to)                                    \
    {                                                                               \
        memmove(to, from, size);                                                    \
    }                                                                               \
    LAM_FORTRAN_EXPORT struct lam_fortran_vtab vtab_##type LAM_FORTRAN_IN_MODULE(   \
        module, __vtab_##type) = {.hash = (type_hash),                              \
                                  .bytes = (size),                                  \
                                  .default_value = default_##type,                  \
                                  .copy = copy_##type};
