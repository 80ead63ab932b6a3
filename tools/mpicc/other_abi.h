/* Compiles for another MPI's ABI, by running that MPI's own wrapper. A library that was packaged
 * for it brings that wrapper along, and often accepts no other header: PETSc compares versions, and
 * a Fortran module holds the `mpi` module that it was built with. */
#pragma once

/* Returns only if the user has asked for no other ABI. `wrapper` is mpicc, mpicxx or mpifort. */
void lam_other_abi_delegate(const char *wrapper, char **argv);
