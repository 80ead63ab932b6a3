/* What libmpi calls in this library. */
#include "libmpifort/attributes.h"

#include <pthread.h>
#include <time.h>

enum { FLUSH_SECONDS = 2 };

/* gfortran's FLUSH. With no unit it flushes them all. */
extern void flush_units(const int *unit) __asm__("_gfortran_flush_i4") __attribute__((weak));

static void *flush_all(void *unused)
{
    flush_units(NULL);
    return unused;
}

/* An abort from a function in a WRITE statement holds that unit's lock, for which the flush would
 * wait for ever. So another thread flushes, and is not waited for long. */
static void flush(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += FLUSH_SECONDS;
    pthread_t thread;
    if (flush_units && pthread_create(&thread, NULL, flush_all, NULL) == 0)
        pthread_timedjoin_np(thread, NULL, &deadline);
}

__attribute__((constructor)) static void attach(void)
{
    static const struct lam_binding_hooks hooks = {lam_fortran_hold, lam_fortran_release, flush};
    lam_binding_attach(&hooks);
}
