/* Moves data, and keeps a process's accesses to one place in order.
 *
 * On this node a put or a get is a copy. An accumulate goes through MPI, which makes it atomic with
 * those from other nodes. All three have taken effect when they return.
 *
 * Elsewhere MPI orders only accumulates among themselves, whereas ARMCI promises that a process
 * sees its own writes. So each slice records the writes that may still be on their way, and an
 * access that meets them flushes first. */
#include "libarmci/transfer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Where an access lands. */
struct target {
    struct lam_armci_region *region;
    struct lam_armci_slice *slice;
    struct lam_armci_range range;
    MPI_Aint offset;
};

static struct target find_target(const struct lam_armci_operation *operation,
                                 struct lam_armci_patch remote, struct lam_armci_shape shape)
{
    struct target target = {.range = lam_armci_patch_range(remote, shape)};
    target.region = lam_armci_region_find(operation->call, operation->proc, target.range);
    target.slice = &target.region->slices[operation->proc];
    target.offset = (uintptr_t)remote.start - target.slice->range.start;
    return target;
}

static void flush(struct lam_armci_region *region, struct lam_armci_slice *slice)
{
    MPI_Win_flush(slice->rank, region->window);
    slice->writes = (struct lam_armci_writes){0};
}

static void follow_writes(const struct lam_armci_operation *operation, const struct target *target)
{
    const struct lam_armci_writes *writes = &target->slice->writes;
    bool ordered_by_mpi = operation->action == LAM_ARMCI_ACCUMULATE && !writes->has_put;
    bool same_batch = operation->action != LAM_ARMCI_GET && operation->batch != 0 &&
                      operation->batch == writes->batch;
    if (lam_armci_ranges_meet(writes->range, target->range) && !ordered_by_mpi && !same_batch)
        flush(target->region, target->slice);
}

static void record_write(const struct lam_armci_operation *operation, const struct target *target)
{
    struct lam_armci_writes *writes = &target->slice->writes;
    if (writes->range.end == 0)
        *writes = (struct lam_armci_writes){target->range, operation->batch, false};
    if (target->range.start < writes->range.start)
        writes->range.start = target->range.start;
    if (target->range.end > writes->range.end)
        writes->range.end = target->range.end;
    if (writes->batch != operation->batch)
        writes->batch = 0;
    writes->has_put |= operation->action == LAM_ARMCI_PUT;
    target->region->has_writes = true;
}

/* `number` is NULL for a put or a get. */
static MPI_Request start(const struct lam_armci_operation *operation,
                         const struct lam_armci_number *number, const struct target *target,
                         struct lam_armci_patch local, struct lam_armci_patch remote,
                         struct lam_armci_shape shape)
{
    MPI_Datatype unit = number ? number->part_type : MPI_BYTE;
    int unit_bytes = number ? number->part_bytes : 1, rank = target->slice->rank;
    struct lam_armci_layout here = lam_armci_layout_create(local, shape, unit, unit_bytes);
    struct lam_armci_layout there = lam_armci_layout_create(remote, shape, unit, unit_bytes);
    MPI_Win window = target->region->window;
    MPI_Request request;
    if (operation->action == LAM_ARMCI_PUT)
        MPI_Rput(local.start, here.count, here.type, rank, target->offset, there.count, there.type,
                 window, &request);
    else if (operation->action == LAM_ARMCI_GET)
        MPI_Rget(local.start, here.count, here.type, rank, target->offset, there.count, there.type,
                 window, &request);
    else
        MPI_Raccumulate(local.start, here.count, here.type, rank, target->offset, there.count,
                        there.type, MPI_SUM, window, &request);
    lam_armci_layout_destroy(&here);
    lam_armci_layout_destroy(&there);
    return request;
}

/* Returns the scaled source of an accumulate, packed, or NULL if the original will do. */
static void *scaled_copy(const struct lam_armci_operation *operation,
                         const struct lam_armci_number *number, const struct target *target,
                         struct lam_armci_patch from, struct lam_armci_shape shape)
{
    bool overlaps = lam_armci_on_node(operation->proc) &&
                    lam_armci_ranges_meet(lam_armci_patch_range(from, shape), target->range);
    if (!overlaps && memcmp(operation->scale, number->one, number->bytes) == 0)
        return NULL;
    size_t bytes = lam_armci_shape_bytes(operation->call, shape);
    struct lam_armci_patch copy = {malloc(bytes), NULL};
    if (!copy.start)
        lam_armci_fail(operation->call, "out of memory for a scaled copy of %zu bytes", bytes);
    lam_armci_patch_scale(copy, from, shape, number, operation->scale);
    return copy.start;
}

static const struct lam_armci_number *check_accumulate(const struct lam_armci_operation *operation,
                                                       int row_bytes)
{
    const struct lam_armci_number *number = lam_armci_number_find(operation->call, operation->type);
    if (!operation->scale)
        lam_armci_fail(operation->call, "the scale is NULL");
    if (row_bytes % number->bytes != 0)
        lam_armci_fail(operation->call, "%d bytes are not a whole number of %d-byte values",
                       row_bytes, number->bytes);
    return number;
}

static void transfer_by_mpi(const struct lam_armci_operation *operation,
                            const struct target *target, struct lam_armci_patch local,
                            struct lam_armci_patch remote, struct lam_armci_shape shape)
{
    struct lam_armci_pending pending = {.batch = operation->batch, .proc = operation->proc};
    const struct lam_armci_number *number = NULL;
    if (operation->action == LAM_ARMCI_ACCUMULATE) {
        number = check_accumulate(operation, shape.counts[0]);
        pending.copy = scaled_copy(operation, number, target, local, shape);
        if (pending.copy)
            local = (struct lam_armci_patch){pending.copy, NULL};
    }
    follow_writes(operation, target);
    pending.request = start(operation, number, target, local, remote, shape);

    bool on_node = lam_armci_on_node(operation->proc);
    if (on_node)
        flush(target->region, target->slice);
    else if (operation->action != LAM_ARMCI_GET)
        record_write(operation, target);

    if (operation->nonblocking && !on_node) {
        lam_armci_pending_add(pending);
    } else {
        MPI_Wait(&pending.request, MPI_STATUS_IGNORE);
        free(pending.copy);
    }
}

void lam_armci_transfer(const struct lam_armci_operation *operation, struct lam_armci_patch from,
                        struct lam_armci_patch to, struct lam_armci_shape shape)
{
    lam_armci_check_proc(operation->call, operation->proc);
    if (lam_armci_shape_bytes(operation->call, shape) == 0)
        return;
    bool is_get = operation->action == LAM_ARMCI_GET;
    struct lam_armci_patch local = is_get ? to : from, remote = is_get ? from : to;
    if (!local.start)
        lam_armci_fail(operation->call, "the local buffer is NULL");

    lam_armci_lock();
    struct target target = find_target(operation, remote, shape);
    if (operation->action != LAM_ARMCI_ACCUMULATE && lam_armci_on_node(operation->proc)) {
        /* Pairs with itself in the other process: a get that follows the sight of a flag sees
         * what was put before that flag. */
        atomic_thread_fence(memory_order_acq_rel);
        lam_armci_patch_copy(to, from, shape);
    } else {
        transfer_by_mpi(operation, &target, local, remote, shape);
    }
    lam_armci_unlock();
}

int ARMCI_Rmw(int operation, void *local, void *remote, int increment, int proc)
{
    lam_armci_check_proc(__func__, proc);
    lam_armci_check_index(__func__, "the operation", operation, ARMCI_SWAP_LONG + 1);
    if (!local)
        lam_armci_fail(__func__, "the local buffer is NULL");
    bool is_long = operation == ARMCI_FETCH_AND_ADD_LONG || operation == ARMCI_SWAP_LONG;
    bool is_swap = operation == ARMCI_SWAP || operation == ARMCI_SWAP_LONG;
    int bytes = is_long ? sizeof(long) : sizeof(int);
    long long_increment = increment, operand, old;
    memcpy(&operand, is_swap ? local : is_long ? (void *)&long_increment : &increment, bytes);

    struct lam_armci_operation access = {
        .call = __func__, .action = LAM_ARMCI_ACCUMULATE, .proc = proc};
    lam_armci_lock();
    struct target target = find_target(&access, (struct lam_armci_patch){remote, NULL},
                                       (struct lam_armci_shape){&bytes, 0});
    follow_writes(&access, &target);
    MPI_Fetch_and_op(&operand, &old, is_long ? MPI_LONG : MPI_INT, target.slice->rank,
                     target.offset, is_swap ? MPI_REPLACE : MPI_SUM, target.region->window);
    flush(target.region, target.slice);
    lam_armci_unlock();
    memcpy(local, &old, bytes);
    return 0;
}

static void flush_region(struct lam_armci_region *region)
{
    MPI_Win_flush_all(region->window);
    for (int proc = 0; proc < lam_armci.all.size; proc++)
        region->slices[proc].writes = (struct lam_armci_writes){0};
    region->has_writes = false;
}

void lam_armci_fence(int proc)
{
    lam_armci_lock();
    for (struct lam_armci_region *region = lam_armci_regions; region; region = region->next) {
        if (!region->has_writes)
            continue;
        if (proc == LAM_ARMCI_EVERY_PROC)
            flush_region(region);
        else if (region->slices[proc].writes.range.end != 0)
            flush(region, &region->slices[proc]);
    }
    lam_armci_pending_wait(LAM_ARMCI_EVERY_BATCH, proc);
    lam_armci_unlock();
    /* Copies to this node's memory become visible before whatever the caller does next. */
    atomic_thread_fence(memory_order_seq_cst);
}

void ARMCI_Fence(int proc)
{
    lam_armci_check_proc(__func__, proc);
    lam_armci_fence(proc);
}

void ARMCI_AllFence(void)
{
    lam_armci_all(__func__);
    lam_armci_fence(LAM_ARMCI_EVERY_PROC);
}

void ARMCI_Barrier(void)
{
    MPI_Comm comm = lam_armci_all(__func__)->comm;
    lam_armci_fence(LAM_ARMCI_EVERY_PROC);
    MPI_Barrier(comm);
}

void ARMCIX_Progress(void)
{
    int found;
    lam_armci_all(__func__);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, lam_armci.messages, &found, MPI_STATUS_IGNORE);
}

/* Windows have one copy of their memory, so these two need only order the loads and stores. */
void ARMCI_Access_begin(void *pointer)
{
    (void)pointer;
    atomic_thread_fence(memory_order_seq_cst);
}

void ARMCI_Access_end(void *pointer)
{
    (void)pointer;
    atomic_thread_fence(memory_order_seq_cst);
}
