/* What the Fortran library reads in descriptors, for observers. */
#pragma once

#include <stdint.h>

enum lam_fortran_type {
    LAM_FORTRAN_OTHER,
    LAM_FORTRAN_INTEGER,
    LAM_FORTRAN_LOGICAL,
    LAM_FORTRAN_REAL,
    LAM_FORTRAN_COMPLEX,
};

struct lam_fortran_array {
    const void *base;
    int64_t bytes; /* 0 if the buffer may go on beyond what the descriptor covers. */
    int64_t element_bytes;
    enum lam_fortran_type type;
};
