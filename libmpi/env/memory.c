/* MPI_Alloc_mem and MPI_Free_mem. */
#include "api/env.h"
#include "libmpi/info/hints.h"

#include <stdlib.h>

int lam_alloc_mem(MPI_Aint bytes, struct lam_info *info, void **base)
{
    int64_t alignment = 0;
    int rc = lam_arg_natural(bytes, MPI_ERR_ARG, "size");
    if (rc == MPI_SUCCESS)
        rc = lam_hint_alignment(info, &alignment);
    if (rc != MPI_SUCCESS)
        return rc;
    if (posix_memalign(base, (size_t)alignment, (size_t)bytes) != 0)
        return lam_fail(MPI_ERR_NO_MEM, "there is no memory for %lld bytes", (long long)bytes);
    return MPI_SUCCESS;
}

int lam_free_mem(void *base)
{
    free(base);
    return MPI_SUCCESS;
}
