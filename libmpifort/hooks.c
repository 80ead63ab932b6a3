/* What libmpi calls in this library. */
#include "libmpifort/attributes.h"

/* gfortran's FLUSH. With no unit it flushes them all. */
extern void flush_units(const int *unit) __asm__("_gfortran_flush_i4") __attribute__((weak));

static void flush(void)
{
    if (flush_units)
        flush_units(NULL);
}

__attribute__((constructor)) static void attach(void)
{
    static const struct lam_binding_hooks hooks = {lam_fortran_hold, lam_fortran_release, flush};
    lam_binding_attach(&hooks);
}
