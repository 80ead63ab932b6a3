/* Lamina's extensions to MPI, whose names start with MPIX_. They are all in mpi.h, as with MPICH.
 * This header serves the programs that look for them here, as with Open MPI. */
#ifndef LAMINA_MPI_EXT_H
#define LAMINA_MPI_EXT_H

#include "mpi.h"

#endif
