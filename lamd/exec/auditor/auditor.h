/* What the daemon and the auditor agree on. */
#pragma once

#define LAM_AUDITOR_FILE "lamina-auditor.so"
#define LAM_AUDITOR_SUPPRESSIONS "lamina-auditor.supp"

/* The name of an MPI library that tells no ABI. The folder of each ABI but our own has one. */
#define LAM_PLAIN_LIBRARY "libmpi.so"

/* The paths of Lamina's MPI libraries, with colons between them. */
#define LAM_AUDITOR_LIBRARIES "LAM_JOB_LIBRARIES="

/* If it has a value, a process that loads an MPI with no counterpart among those is ended. */
#define LAM_AUDITOR_STRICT "LAM_JOB_ONE_WORLD="

/* How the names of MPI libraries start. */
#define LAM_FOREIGN_STEM "libmpi"

/* What a user is told after the name of a file that has one of the marks of marks.h. */
#define LAM_FOREIGN_ADVICE                                                                       \
    "holds another MPI, which Lamina cannot replace, so each rank would be a world of size 1. "  \
    "Rebuild the program with Lamina's mpicc or mpifort. For a serial tool or separate copies, " \
    "add --abi none"
