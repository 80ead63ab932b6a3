/* Allocating and freeing memory, and finding the allocation that an address belongs to. */
#include "libarmci/region.h"

#include "libarmci/group.h"
#include "libarmci/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

struct lam_armci_region *lam_armci_regions;
static long last_id;

/* What the members tell each other about a new region. */
struct offer {
    void *start;
    size_t bytes;
    long id;
};

static void publish(struct lam_armci_region *region, void **pointers, size_t bytes,
                    const ARMCI_Group *group)
{
    struct offer own = {region->segment.own, bytes, last_id + 1};
    struct offer *offers = lam_armci_allocate(group->size, sizeof *offers);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, offers, sizeof own, MPI_BYTE, group->comm);
    for (int rank = 0; rank < group->size; rank++) {
        uintptr_t start = (uintptr_t)offers[rank].start;
        region->slices[group->grp_to_abs[rank]] =
            (struct lam_armci_slice){.range = {start, start + offers[rank].bytes}, .rank = rank};
        pointers[rank] = offers[rank].start;
        if (offers[rank].id > region->id)
            region->id = offers[rank].id;
    }
    free(offers);

    lam_armci_lock();
    last_id = region->id;
    region->next = lam_armci_regions;
    lam_armci_regions = region;
    lam_armci_unlock();
}

static int allocate(const char *call, void **pointers, long bytes, const ARMCI_Group *group)
{
    MPI_Comm comm = lam_armci_group_comm(call, group);
    lam_armci_check_size(call, "the size", bytes);
    if (!pointers)
        lam_armci_fail(call, "the array for the addresses is NULL");

    /* Freeing could not tell one allocation of nothing from another, so those make no region. */
    int wanted = bytes > 0, neighbours;
    MPI_Allreduce(MPI_IN_PLACE, &wanted, 1, MPI_INT, MPI_LOR, comm);
    if (!wanted) {
        for (int rank = 0; rank < group->size; rank++)
            pointers[rank] = NULL;
        return 0;
    }

    struct lam_armci_region *region =
        lam_armci_allocate(1, sizeof *region + lam_armci.all.size * sizeof *region->slices);
    region->members = group->size;
    region->segment = lam_armci_segment_create(call, bytes, group->node_comm);
    region->window = region->segment.window;
    MPI_Comm_size(group->node_comm, &neighbours);
    if (neighbours < group->size)
        MPI_Win_create(region->segment.own, bytes, 1, MPI_INFO_NULL, comm, &region->window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, region->window);
    publish(region, pointers, bytes, group);
    return 0;
}

void lam_armci_region_destroy(struct lam_armci_region *region)
{
    lam_armci_lock();
    struct lam_armci_region **link = &lam_armci_regions;
    while (*link != region)
        link = &(*link)->next;
    *link = region->next;
    lam_armci_unlock();

    MPI_Win_unlock_all(region->window);
    if (region->window != region->segment.window)
        MPI_Win_free(&region->window);
    lam_armci_segment_destroy(&region->segment);
    free(region);
}

struct lam_armci_region *lam_armci_region_find(const char *call, int proc,
                                               struct lam_armci_range range)
{
    struct lam_armci_range nearest = {0};
    for (struct lam_armci_region *region = lam_armci_regions; region; region = region->next) {
        struct lam_armci_range slice = region->slices[proc].range;
        if (!lam_armci_ranges_meet(slice, range))
            continue;
        if (slice.start <= range.start && range.end <= slice.end)
            return region;
        nearest = slice;
    }
    if (nearest.end)
        lam_armci_fail(call,
                       "%" PRIuPTR " bytes at offset %" PRIdPTR " do not fit in proc %d's "
                       "allocation of %" PRIuPTR " bytes",
                       range.end - range.start, (intptr_t)(range.start - nearest.start), proc,
                       nearest.end - nearest.start);
    lam_armci_fail(call,
                   "address 0x%" PRIxPTR " is not in memory that proc %d got from "
                   "ARMCI_Malloc",
                   range.start, proc);
}

static long id_at(const char *call, void *pointer)
{
    uintptr_t start = (uintptr_t)pointer;
    lam_armci_lock();
    long id =
        lam_armci_region_find(call, lam_armci.all.rank, (struct lam_armci_range){start, start + 1})
            ->id;
    lam_armci_unlock();
    return id;
}

static struct lam_armci_region *region_with(long id)
{
    lam_armci_lock();
    struct lam_armci_region *region = lam_armci_regions;
    while (region && region->id != id)
        region = region->next;
    lam_armci_unlock();
    return region;
}

/* A member whose slice is empty has only NULL to give, and learns the region from the others. */
static int release(const char *call, void *pointer, const ARMCI_Group *group)
{
    MPI_Comm comm = lam_armci_group_comm(call, group);
    long own = pointer ? id_at(call, pointer) : 0, id;
    lam_armci_fence(LAM_ARMCI_EVERY_PROC);
    MPI_Allreduce(&own, &id, 1, MPI_LONG, MPI_MAX, comm);
    if (id == 0)
        return 0;
    struct lam_armci_region *region = region_with(id);
    if (own && own != id)
        lam_armci_fail(call, "the procs are freeing different allocations");
    if (!region || region->members != group->size)
        lam_armci_fail(call, "the memory was allocated by another group");
    lam_armci_region_destroy(region);
    return 0;
}

int ARMCI_Malloc(void **pointers, armci_size_t bytes)
{
    return allocate(__func__, pointers, bytes, &lam_armci.all);
}

int ARMCI_Malloc_group(void **pointers, armci_size_t bytes, ARMCI_Group *group)
{
    return allocate(__func__, pointers, bytes, group);
}

int ARMCI_Malloc_memdev(void **pointers, armci_size_t bytes, const char *device)
{
    (void)device;
    return allocate(__func__, pointers, bytes, &lam_armci.all);
}

int ARMCI_Malloc_group_memdev(void **pointers, armci_size_t bytes, ARMCI_Group *group,
                              const char *device)
{
    (void)device;
    return allocate(__func__, pointers, bytes, group);
}

int ARMCI_Free(void *pointer)
{
    return release(__func__, pointer, &lam_armci.all);
}

int ARMCI_Free_group(void *pointer, ARMCI_Group *group)
{
    return release(__func__, pointer, group);
}

int ARMCI_Free_memdev(void *pointer)
{
    return release(__func__, pointer, &lam_armci.all);
}

void *ARMCI_Malloc_local(armci_size_t bytes)
{
    lam_armci_check_size(__func__, "the size", bytes);
    return malloc(bytes);
}

int ARMCI_Free_local(void *pointer)
{
    free(pointer);
    return 0;
}
