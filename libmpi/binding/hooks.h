/* The library's way back into the Fortran library. */
#pragma once

#include "libmpi/binding/binding.h"

/* NULL in a program with no Fortran. */
extern const struct lam_binding_hooks *lam_binding;

/* Writes out what the program's streams hold, in C and in Fortran. */
void lam_flush_streams(void);

/* The same before an abort. It saves a unit that is in use too, but may leave none open. */
void lam_save_streams(void);
