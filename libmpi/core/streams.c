/* Keeps what a program prints from being lost with it. lamd/node/stdio.c sees to Python and
 * Fortran. */
#include "libmpi/core/streams.h"

#include "liblam/util/thread.h"
#include "libmpi/core/fortran.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <time.h>

/* Small, since what an fwrite has beyond whole buffers is written a line at a time. */
enum { BUFFER_BYTES = 4096 };

/* Of libstdc++, if the program uses it. */
struct ostream;
extern struct ostream cxx_cout __asm__("_ZSt4cout") __attribute__((weak));
extern struct ostream cxx_clog __asm__("_ZSt4clog") __attribute__((weak));
extern void cxx_flush(struct ostream *) __asm__("_ZNSo5flushEv") __attribute__((weak));
extern bool cxx_sync_with_stdio(bool) __asm__("_ZNSt8ios_base15sync_with_stdioEb")
    __attribute__((weak));

/* This runs before main(), so the program's own setvbuf() comes later and wins. One that loads us
 * with dlopen() may have chosen already, which shows as no buffer or a large one. */
__attribute__((constructor)) static void buffer_lines(void)
{
    /* Without a new buffer, glibc lets a stream that is in use overlook newlines for a while. */
    static char buffer[BUFFER_BYTES];
    size_t bytes = __fbufsize(stdout);
    if (bytes != 1 && bytes <= BUFSIZ && !__flbf(stdout))
        setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
}

void lam_streams_flush_cxx(void)
{
    /* With `true` it only answers. */
    if (!cxx_sync_with_stdio || !cxx_flush || cxx_sync_with_stdio(true))
        return;
    if (&cxx_cout)
        cxx_flush(&cxx_cout);
    if (&cxx_clog)
        cxx_flush(&cxx_clog);
}

static void *flush_units(void *unused)
{
    lam_binding->flush();
    return unused;
}

static void *close_units(void *unused)
{
    lam_binding->close();
    return unused;
}

/* A function that is called in a WRITE statement holds that unit's lock, for which a flush would
 * wait for ever. So another thread does the work, and is not waited for long. */
static bool finishes(void *(*work)(void *))
{
    enum { PATIENCE_SECONDS = 2 };
    pthread_t thread;
    if (lam_thread_create(&thread, work, NULL) < 0)
        return false;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}

void lam_flush_streams(void)
{
    lam_streams_flush_cxx();
    fflush(NULL);
    if (lam_binding)
        finishes(flush_units);
}

void lam_save_streams(void)
{
    lam_streams_flush_cxx();
    fflush(NULL);
    if (lam_binding && !finishes(flush_units))
        finishes(close_units);
}
