/* Fortran's sentinels in the MPICH ABI, for libmpifort/sentinels.h. The common blocks of its mpif.h
 * and its module `mpi` are those of Lamina's own, with a shorter status. */
#pragma once

#include "libmpi/abi/standard/abi_sentinels.h"
