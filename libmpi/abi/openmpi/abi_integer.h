/* Integers in Open MPI's ABI, for abi.h. The predefined handles of each type are numbered from 0,
 * as constants.txt says. The integer of any other handle is its object's index. */
#pragma once

#include <stdint.h>

enum lam_openmpi_handle_type {
    LAM_OPENMPI_MPI_Comm,
    LAM_OPENMPI_MPI_Datatype,
    LAM_OPENMPI_MPI_Errhandler,
    LAM_OPENMPI_MPI_File,
    LAM_OPENMPI_MPI_Group,
    LAM_OPENMPI_MPI_Info,
    LAM_OPENMPI_MPI_Message,
    LAM_OPENMPI_MPI_Op,
    LAM_OPENMPI_MPI_Request,
    LAM_OPENMPI_MPI_Session,
    LAM_OPENMPI_MPI_Win,
    LAM_OPENMPI_HANDLE_TYPES,
};

/* The Fortran library calls these too. Garbage stays garbage either way. */
__attribute__((visibility("default"))) int lam_binding_handle_to_int(uintptr_t handle);
__attribute__((visibility("default"))) void *
lam_binding_handle_from_int(enum lam_openmpi_handle_type type, int number);

#define LAM_HANDLE_TO_INT(handle) lam_binding_handle_to_int((uintptr_t)(handle))
#define LAM_HANDLE_FROM_INT(Handle, number) \
    ((Handle)lam_binding_handle_from_int(LAM_OPENMPI_##Handle, number))

enum { LAM_FORTRAN_KEYVAL_SHIFT = 0 };
