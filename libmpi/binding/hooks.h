/* The library's way back into the Fortran library. */
#ifndef LAM_BINDING_HOOKS_H
#define LAM_BINDING_HOOKS_H

#include "libmpi/binding/binding.h"

/* NULL in a program with no Fortran. */
extern const struct lam_binding_hooks *lam_binding;

#endif
