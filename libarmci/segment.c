/* Allocates a node's shared window, and finds it a common address. */
#include "libarmci/segment.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, ATTEMPTS = 24, FIRST_STEP = 1 << 20 };

static char *reserve(char *hint, size_t bytes)
{
    return mmap(hint, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* The first proc proposes addresses, ever further down, until one is free everywhere. */
static char *reserve_in_common(const char *call, size_t bytes, MPI_Comm node)
{
    int rank;
    MPI_Comm_rank(node, &rank);
    char *hint = NULL;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        char *proposal = rank == 0 ? reserve(hint, bytes) : NULL;
        MPI_Bcast(&proposal, sizeof proposal, MPI_BYTE, 0, node);
        if (proposal == MAP_FAILED)
            break;
        char *reserved = rank == 0 ? proposal : reserve(proposal, bytes);
        int agreed = reserved == proposal;
        MPI_Allreduce(MPI_IN_PLACE, &agreed, 1, MPI_INT, MPI_LAND, node);
        if (agreed)
            return reserved;
        if (reserved != MAP_FAILED)
            munmap(reserved, bytes);
        hint = proposal - bytes - ((size_t)FIRST_STEP << attempt);
    }
    lam_armci_fail(call,
                   "the procs of this node have no %zu bytes of address space in common; "
                   "raise ulimit -v, or set LAM_ARMCI_NODE_SIZE=1",
                   bytes);
}

/* `first` and `bytes` describe all procs' parts together. */
static void map_again(const char *call, struct lam_armci_segment *segment, char *first,
                      size_t bytes, MPI_Comm node)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = first - (uintptr_t)first % page;
    size_t length = (first + bytes - pages + page - 1) / page * page;
    char *common = reserve_in_common(call, length, node);
    /* An old size of zero asks for another mapping of the same shared pages. */
    if (mremap(pages, 0, length, MREMAP_MAYMOVE | MREMAP_FIXED, common) == MAP_FAILED)
        lam_armci_fail(call,
                       "cannot map shared memory twice (mremap: %s); set "
                       "LAM_ARMCI_NODE_SIZE=1 to do without",
                       strerror(errno));
    segment->own = segment->own ? common + (segment->own - pages) : NULL;
    segment->mapping = common;
    segment->mapping_bytes = length;
}

struct lam_armci_segment lam_armci_segment_create(const char *call, size_t bytes, MPI_Comm node)
{
    struct lam_armci_segment segment = {0};
    MPI_Aint padded = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE, total, first_bytes;
    MPI_Win_allocate_shared(padded, 1, MPI_INFO_NULL, node, &segment.own, &segment.window);
    if (bytes == 0)
        segment.own = NULL;

    int procs, unit;
    char *first;
    MPI_Comm_size(node, &procs);
    MPI_Allreduce(&padded, &total, 1, MPI_AINT, MPI_SUM, node);
    if (procs > 1 && total > 0) {
        MPI_Win_shared_query(segment.window, MPI_PROC_NULL, &first_bytes, &unit, &first);
        map_again(call, &segment, first, total, node);
    }
    return segment;
}

void lam_armci_segment_destroy(struct lam_armci_segment *segment)
{
    if (segment->mapping)
        munmap(segment->mapping, segment->mapping_bytes);
    MPI_Win_free(&segment->window);
}
