/* What libmpi calls in this library. */
#include "libmpifort/attributes.h"
#include "libmpifort/call.h"
#include "libmpifort/units.h"

bool lam_fortran_shows_arrays;

__attribute__((constructor)) static void attach(void)
{
    static const struct lam_binding_hooks hooks = {lam_fortran_hold, lam_fortran_release,
                                                   lam_fortran_flush_units, lam_fortran_close_units,
                                                   &lam_fortran_shows_arrays};
    lam_binding_attach(&hooks);
}
