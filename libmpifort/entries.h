/* What the generated functions use. */
#pragma once

#include "libmpifort/arrays.h"
#include "libmpifort/attributes.h"
#include "libmpifort/callbacks.h"
#include "libmpifort/sentinels.h"
#include "libmpifort/text.h"

/* An ABI's abi_sentinels.h may give further names to the function of each procedure of mpi_f08. For
 * MPI_Send and for its large-count twin, the first three arguments are mpi, send and f08ts. */
#ifndef LAM_FORTRAN_F08_NAMES
#define LAM_FORTRAN_F08_NAMES(prefix, name, form, function)
#define LAM_FORTRAN_LARGE_F08_NAMES(prefix, name, form, function)
#endif
