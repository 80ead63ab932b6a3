/* Attributes between the languages. C sees an integer that Fortran has stored as a pointer to it,
 * so the integer lives in a box, whose address is the attribute. Fortran sees a pointer that C has
 * stored as an integer. */
#pragma once

#include "libmpifort/call.h"

/* An integer that is `narrow` in MPI-1's calls, and has the size of an address in later ones. */
union lam_fortran_integer {
    MPI_Fint narrow;
    MPI_Aint wide;
};

/* Memory that libmpi may hold as an attribute or as a key's state. It has `holds` holds. */
void *lam_fortran_share(size_t bytes, int holds);

/* These ignore any other address. The last release frees the memory. */
void lam_fortran_hold(void *shared);
void lam_fortran_release(void *shared);

void *lam_fortran_box(MPI_Aint value, bool narrow, int holds);

/* What Fortran sees of an attribute that a program has set. */
MPI_Aint lam_fortran_unbox(void *value);

/* The same for any of Fortran's keys, even a predefined one. */
MPI_Aint lam_fortran_attribute(void *value, MPI_Fint keyval);

/* C's number for a key. */
int lam_fortran_keyval(MPI_Fint keyval);
