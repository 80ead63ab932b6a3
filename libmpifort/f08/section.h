/* Buffers that come as descriptors. A call must act as if an array section's elements were
 * contiguous.
 *
 * Where one count and one datatype describe a buffer, and that datatype fits into an element, the
 * section becomes a derived datatype and no data is moved. Otherwise the call is given a copy,
 * which is written back when the call ends or its request is done.
 *
 * A call that keeps its buffer copies a temporary (temporary.h) if it reads that just once, and has
 * a request. Otherwise it refuses it.
 *
 * These functions take the compiler's descriptor, know the sentinels, and set call->error if they
 * refuse a buffer. */
#pragma once

#include "libmpifort/call.h"

struct lam_fortran_data {
    void *base;
    MPI_Count count;
    MPI_Datatype type;
};

struct lam_fortran_data lam_fortran_data(struct lam_fortran_call *call, void *descriptor,
                                         MPI_Count count, MPI_Fint datatype, bool written);

void *lam_fortran_copied(struct lam_fortran_call *call, void *descriptor, bool written);

/* For memory that MPI takes over, as a window's. It refuses a section with gaps. */
void *lam_fortran_contiguous(struct lam_fortran_call *call, void *descriptor, const char *name);

/* The address of the first element. */
void *lam_fortran_location(struct lam_fortran_call *call, void *descriptor);

/* Whether the buffer's address, which it gives in any case, is all that a call needs. */
bool lam_fortran_is_plain(void *descriptor, void **address);

/* Hands the call's copies over to its request. */
void lam_fortran_keep(struct lam_fortran_call *call, MPI_Fint request);
