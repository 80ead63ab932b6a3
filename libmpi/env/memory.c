/* MPI_Alloc_mem and MPI_Free_mem. */
#include "libmpi/env/memory.h"

#include "api/env.h"
#include "libmpi/info/hints.h"

#include <stdlib.h>

enum { CACHE_LINE_BYTES = 64 };

int lam_alignment_hinted(const struct lam_info *info, int64_t *result)
{
    long alignment = CACHE_LINE_BYTES;
    struct lam_error error;
    if (lam_hint_number(info, LAM_ALIGNMENT_HINT, 1, LONG_MAX, &alignment, &error) < 0 ||
        (alignment & (alignment - 1)) != 0)
        return lam_fail(MPI_ERR_INFO_VALUE,
                        LAM_ALIGNMENT_HINT " is \"%s\", but must be a power of two",
                        lam_info_find(info, LAM_ALIGNMENT_HINT));
    *result = LAM_MAX(alignment, CACHE_LINE_BYTES);
    return MPI_SUCCESS;
}

int lam_alloc_mem(MPI_Aint bytes, struct lam_info *info, void **base)
{
    int64_t alignment = 0;
    int rc = lam_arg_natural(bytes, MPI_ERR_ARG, "size");
    if (rc == MPI_SUCCESS)
        rc = lam_alignment_hinted(info, &alignment);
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
