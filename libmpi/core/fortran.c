/* Keeps the Fortran library's hooks. */
#include "libmpi/core/fortran.h"

const struct lam_binding_hooks *lam_binding;
