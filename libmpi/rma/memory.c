/* Lays out and maps the memory of a window. The ranks that share a node and an IPC namespace, its
 * *neighbours*, have one System V segment:
 *
 *     | locks of each neighbour | part of the first | part of the second | ...
 *
 * Each part starts on a page, unless it must follow the one before. The first neighbour makes the
 * segment, which goes when the last one detaches or dies. A rank with no neighbour lays out private
 * memory in the same way. */
#include "libmpi/rma/memory.h"

#include "liblam/util/limits.h"
#include "liblam/util/segment.h"
#include "libmpi/coll/coll.h"
#include "libmpi/rma/target.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/shm.h>

enum { PAGE_BYTES = 4096 };

/* No machine has this much, and sums of two such sizes do not overflow. */
#define MOST_BYTES (INT64_C(1) << 60)

static bool *shared_with; /* By rank of a movable job, once it has made a shared window. */

struct memory_plan {
    int first, count;  /* Of the neighbours. */
    int64_t bytes;     /* In all. */
    int64_t own_start; /* Of the room for this rank's part. */
};

static int64_t round_up(int64_t number, int64_t power_of_two)
{
    return (number + power_of_two - 1) & -power_of_two;
}

void lam_win_choose_mapped(struct lam_win *win, const struct lam_part *parts, bool shares)
{
    win->direct = true;
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_target *target = &win->targets[rank];
        bool near =
            target == win->self || (shares && lam_win_allocates(win) &&
                                    lam_process_shares_memory(&lam_engine, target->process) &&
                                    parts[rank].memory == parts[win->comm->rank].memory);
        target->mapped = near || win->flavor == MPI_WIN_FLAVOR_SHARED;
        win->direct &= near;
    }
}

/* The memory starts on a page, at a different address in each process. So a part that wants more
 * gets room to move within. */
static int64_t slack_for(const struct lam_part *part)
{
    return part->apart && part->alignment > PAGE_BYTES ? part->alignment : 0;
}

/* The claims of bakery.h lie behind the locks. */
static int64_t claims_per_lock(const struct lam_win *win)
{
    return lam_self->tolerant && win->direct && win->comm->size > 1 ? round_up(win->comm->size, 16)
                                                                    : 0;
}

static struct memory_plan make_plan(const struct lam_win *win, const struct lam_part *parts)
{
    struct memory_plan plan = {0};
    for (int rank = win->comm->size - 1; rank >= 0; rank--)
        if (win->targets[rank].mapped)
            plan = (struct memory_plan){.first = rank, .count = plan.count + 1};
    plan.bytes = plan.count * ((int64_t)sizeof(struct lam_locks) +
                               claims_per_lock(win) * (int64_t)sizeof(uint64_t));
    for (int rank = 0; rank < win->comm->size && lam_win_allocates(win); rank++) {
        if (!win->targets[rank].mapped)
            continue;
        if (rank == plan.first || parts[rank].apart)
            plan.bytes = round_up(plan.bytes, PAGE_BYTES);
        if (rank == win->comm->rank)
            plan.own_start = plan.bytes;
        plan.bytes += LAM_MIN(parts[rank].bytes, MOST_BYTES) + slack_for(&parts[rank]);
        plan.bytes = LAM_MIN(plan.bytes, MOST_BYTES);
    }
    return plan;
}

/* Collective: every rank learns every rank's number. If any has a failure, all get the first. */
static int share_numbers(struct lam_comm *comm, int64_t number, struct lam_error *failure,
                         int64_t *numbers)
{
    int64_t mine = failure->text[0] ? -1 : number;
    int rc = lam_coll_allgather(lam_buffer_of_bytes(&mine, sizeof mine),
                                lam_buffer_of_bytes(numbers, sizeof mine), comm);
    for (int rank = 0; rank < comm->size && rc == MPI_SUCCESS; rank++) {
        if (numbers[rank] >= 0)
            continue;
        rc = lam_coll_bcast(lam_buffer_of_bytes(failure->text, sizeof failure->text), rank, comm);
        /* A segment goes with its maker, and then the error to give is that of the death. */
        if (rc == MPI_SUCCESS)
            rc = lam_coll_barrier(comm);
        if (rc == MPI_SUCCESS)
            rc = lam_fail(MPI_ERR_NO_MEM, "on rank %d, %s", rank, failure->text);
    }
    return rc;
}

static void allocate_privately(struct lam_win *win, int64_t bytes, struct lam_error *failure)
{
    size_t alignment = lam_win_allocates(win) ? PAGE_BYTES : _Alignof(struct lam_locks);
    if (posix_memalign(&win->memory, alignment, (size_t)bytes) == 0) {
        memset(win->memory, 0, sizeof(struct lam_locks));
        return;
    }
    lam_error_set(failure, "there is no memory for a window of %lld bytes", (long long)win->bytes);
    lam_limits_explain(failure, ENOMEM);
}

static void note_sharing(const struct lam_win *win)
{
    if (!shared_with)
        shared_with = lam_allocate((size_t)lam_self->size, sizeof *shared_with);
    for (int rank = 0; rank < win->comm->size; rank++)
        if (win->targets[rank].process < lam_self->size)
            shared_with[win->targets[rank].process] = true;
}

bool lam_win_was_shared_with(int process)
{
    return shared_with && shared_with[process];
}

/* Leaves a failure of the last step in `failure`, for the caller to share. */
static int obtain(struct lam_win *win, struct lam_comm *comm, const struct memory_plan *plan,
                  struct lam_error *failure, int64_t *numbers)
{
    int64_t segment = 0;
    win->in_segment = plan->count > 1;
    win->memory_bytes = (size_t)plan->bytes;
    if (win->flavor == MPI_WIN_FLAVOR_SHARED && lam_self->movable)
        note_sharing(win);
    if (!win->in_segment)
        allocate_privately(win, plan->bytes, failure);
    else if (win->flavor == MPI_WIN_FLAVOR_ALLOCATE &&
             (size_t)(plan->bytes - LAM_MIN(win->bytes, MOST_BYTES)) > lam_segment_budget())
        lam_error_set(failure, "the other ranks' parts would take too much of ulimit -v");
    else if (comm->rank == plan->first)
        win->memory = lam_runtime_create_segment((size_t)plan->bytes, &segment, failure);
    if (!lam_win_allocates(win))
        return MPI_SUCCESS;
    int rc = share_numbers(comm, segment, failure, numbers);
    if (rc == MPI_SUCCESS && !win->memory)
        win->memory = lam_segment_attach(numbers[plan->first], (size_t)plan->bytes, failure);
    return rc;
}

static void find_locks(struct lam_win *win)
{
    struct lam_locks *locks = win->memory;
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_target *target = &win->targets[rank];
        if (target == win->self || (target->mapped && win->direct))
            target->locks = locks;
        if (claims_per_lock(win) > 0)
            target->claims =
                (_Atomic uint64_t *)((struct lam_locks *)win->memory + win->comm->size) +
                rank * claims_per_lock(win);
        if (target->mapped)
            locks++;
    }
}

/* Returns where this rank's part starts in the memory. */
static int64_t place_own_part(struct lam_win *win, const struct memory_plan *plan,
                              const struct lam_part *part)
{
    find_locks(win);
    int64_t address = (intptr_t)win->memory, start = plan->own_start;
    if (slack_for(part) > 0)
        start = round_up(address + start, part->alignment) - address;
    if (lam_win_allocates(win))
        win->base = (char *)win->memory + start;
    win->self->base = win->base;
    return start;
}

int lam_win_create_memory(struct lam_win *win, struct lam_comm *comm, const struct lam_part *parts,
                          struct lam_error *failure)
{
    struct memory_plan plan = make_plan(win, parts);
    int64_t *numbers = lam_allocate((size_t)comm->size, sizeof *numbers);
    int rc = obtain(win, comm, &plan, failure, numbers);
    /* This rank can serve operations before it lets the others go on. */
    if (rc == MPI_SUCCESS)
        rc = share_numbers(comm, win->memory ? place_own_part(win, &plan, &parts[comm->rank]) : 0,
                           failure, numbers);
    for (int rank = 0; rank < comm->size && rc == MPI_SUCCESS && lam_win_allocates(win); rank++)
        if (win->targets[rank].mapped)
            win->targets[rank].base = (char *)win->memory + numbers[rank];
    free(numbers);
    return rc;
}

void lam_win_map_heaps(struct lam_win *win, const struct lam_part *parts)
{
    if (win->flavor != MPI_WIN_FLAVOR_CREATE)
        return;
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_target *target = &win->targets[rank];
        if (target == win->self || !lam_process_shares_memory(&lam_engine, target->process))
            continue;
        target->base = lam_heap_reach(&parts[rank].heap, target->address, (uint64_t)target->bytes);
        target->mapped = target->base;
    }
    lam_win_choose_ops(win);
}

void lam_win_destroy_memory(struct lam_win *win)
{
    if (!win->in_segment)
        free(win->memory);
    else if (win->memory)
        shmdt(win->memory);
    win->memory = NULL;
    for (int rank = 0; rank < win->comm->size; rank++) {
        win->targets[rank].locks = NULL;
        win->targets[rank].claims = NULL;
    }
}
