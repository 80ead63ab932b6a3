/* MPI_Alloc_mem and MPI_Free_mem. Large blocks come from the shared heap where that can help. */
#include "api/env.h"
#include "liblam/rank/heap.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/system.h"
#include "libmpi/engine/engine.h"
#include "libmpi/info/hints.h"
#include "libmpi/observer/observer.h"

#include <stdlib.h>

/* The heap deals in whole pages, and a shorter message gains nothing from it. */
enum { SMALLEST_SHARED_BYTES = 16 << 10 };

static long heap_bytes;
static const struct lam_ssi_param params[] = {
    {.name = "heap",
     .value = &heap_bytes,
     .initial = 256 << 20,
     .max = 1L << 40,
     .help = "Most bytes from MPI_Alloc_mem that a rank lets its node's other ranks map"},
    {0},
};
static const struct lam_ssi_module heap = {.kind = LAM_SSI_RPI, .params = params};
LAM_SSI_REGISTER(heap);

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void __asan_init(void) __attribute__((weak));

/* Checkers of memory know only the blocks of malloc(). And under --ft, nothing would tell whether a
 * failed rank can still write to a block. An image holds only private memory. */
static bool may_share(void)
{
    return lam_self && lam_self->local_size > 1 && lam_engine.shared_memory &&
           !lam_self->tolerant && !lam_self->checked && !lam_self->movable && !__asan_init &&
           !lam_runs_under_valgrind();
}

int lam_alloc_mem(MPI_Aint bytes, struct lam_info *info, void **base)
{
    int64_t alignment = 0;
    int rc = lam_arg_natural(bytes, MPI_ERR_ARG, "size");
    if (rc == MPI_SUCCESS)
        rc = lam_hint_alignment(info, &alignment);
    if (rc != MPI_SUCCESS)
        return rc;
    void *shared = bytes >= SMALLEST_SHARED_BYTES && may_share()
                       ? lam_heap_allocate((size_t)bytes, (size_t)alignment, (size_t)heap_bytes)
                       : NULL;
    if (shared)
        *base = shared;
    else if (posix_memalign(base, (size_t)alignment, (size_t)bytes) != 0)
        return lam_fail(MPI_ERR_NO_MEM, "there is no memory for %lld bytes", (long long)bytes);
    LAM_OBSERVE(resource_given, LAM_RESOURCE_MEMORY, (uintptr_t)*base);
    return MPI_SUCCESS;
}

int lam_free_mem(void *base)
{
    enum lam_heap_release release = lam_heap_free(base);
    if (release == LAM_HEAP_NO_BLOCK)
        return lam_fail(MPI_ERR_BASE,
                        "%p is not the start of a block from MPI_Alloc_mem, or has been freed",
                        base);
    LAM_OBSERVE(resource_freed, LAM_RESOURCE_MEMORY, (uintptr_t)base);
    if (release == LAM_HEAP_FOREIGN)
        free(base);
    return MPI_SUCCESS;
}
