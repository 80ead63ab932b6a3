/* Versions, the clock and the processor's name. */
#include "api/env.h"
#include "liblam/util/system.h"
#include "libmpi/engine/engine.h"

#include <stdio.h>
#include <time.h>

int lam_get_version(int *version, int *subversion)
{
    if (!version || !subversion)
        return lam_raise_null("MPI_Get_version", version ? "subversion" : "version");
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int lam_get_library_version(char *version, int *length)
{
    if (!version || !length)
        return lam_raise_null("MPI_Get_library_version", version ? "resultlen" : "version");
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Lamina %s (MPI 5.0%s)",
                       LAM_VERSION, LAM_ABI_SUFFIX);
    return MPI_SUCCESS;
}

static double seconds(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double lam_wtime(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return seconds(now);
}

double lam_wtick(void)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return seconds(resolution);
}

int lam_get_processor_name(char *name, int *length)
{
    snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", lam_self ? lam_self->host : lam_host_name());
    *length = (int)strlen(name);
    return MPI_SUCCESS;
}
