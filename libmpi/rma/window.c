/* Making and freeing windows. */
#include "api/rma.h"
#include "liblam/settings/ssi.h"
#include "libmpi/coll/coll.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/gpu/driver.h"
#include "libmpi/info/hints.h"
#include "libmpi/rma/abandon.h"
#include "libmpi/rma/dynamic.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/memory.h"
#include "libmpi/rma/observed.h"
#include "libmpi/rma/serve.h"
#include "libmpi/rma/target.h"
#include "rpi/engine/progress_thread.h"

#include <stdlib.h>

static long shares_when_movable;
static const struct lam_ssi_param params[] = {
    {.name = "together",
     .value = &shares_when_movable,
     .max = 1,
     .help = "1 keeps allocated windows in shared memory; a restart must then keep their ranks "
             "together"},
    {0},
};
static const struct lam_ssi_module settings = {.kind = LAM_SSI_CR, .params = params};
LAM_SSI_REGISTER(settings);

static bool may_share(void)
{
    return !lam_self->movable || shares_when_movable;
}

/* No image may have a window's segment on some of its ranks only. */
static bool is_uncuttable(const struct lam_win *win)
{
    return lam_self->movable && lam_win_allocates(win) &&
           (may_share() || win->flavor == MPI_WIN_FLAVOR_SHARED);
}

static struct lam_win *assemble(int flavor, void *base, const struct lam_part *part,
                                struct lam_comm *comm)
{
    static int made;
    struct lam_errhandler *fatal = lam_errhandler_of(LAM_ID_ERRORS_ARE_FATAL);
    struct lam_win *win = lam_allocate(1, sizeof *win);
    *win = (struct lam_win){
        .comm = lam_comm_assemble(lam_comm_draw_context(comm), comm->group, comm->group, fatal),
        .targets = lam_allocate((size_t)comm->size, sizeof *win->targets),
        .base = base,
        .bytes = part->bytes,
        .unit = part->unit <= INT_MAX ? (int)part->unit : MPI_UNDEFINED,
        .flavor = flavor,
        .model = MPI_WIN_UNIFIED,
        .number = ++made};
    lam_object_add(&win->object, &lam_win_object_ops);
    win->comm->error_owner = win->object;
    lam_list_init(&win->lock_queue);
    lam_win_label(win);
    for (int rank = 0; rank < comm->size; rank++) {
        win->targets[rank].rank = rank;
        win->targets[rank].process = comm->group->processes[rank];
        lam_list_init(&win->targets[rank].pending);
    }
    win->self = &win->targets[comm->rank];
    return win;
}

static bool tells_of_death(int rc)
{
    return rc == MPIX_ERR_PROC_FAILED || rc == MPIX_ERR_REVOKED;
}

/* `rc` is the result of the last collective step, which the other ranks may not have shared. */
static void destroy(struct lam_win *win, int rc)
{
    /* The ranks that did make the window would wait for this one, and cannot revoke it. */
    if (rc == MPIX_ERR_REVOKED)
        lam_comm_revoke(win->comm);
    if (tells_of_death(rc))
        lam_win_abandon(win);
    if (win->holds_progress_thread)
        lam_progress_thread_release(&lam_engine);
    lam_win_destroy_memory(win);
    lam_serve_end(win);
    lam_object_remove(&win->object);
    lam_info_destroy(win->hints);
    lam_comm_release(win->comm);
    lam_win_detach_all(win);
    free(win->access.ranks);
    free(win->exposure.ranks);
    free(win->ranks_by_process);
    free(win->targets);
    free(win);
}

static int check_one_node(const struct lam_part *parts, const struct lam_comm *comm)
{
    for (int rank = 1; rank < comm->size; rank++)
        if (parts[rank].memory != parts[0].memory)
            return lam_fail(MPI_ERR_RMA_SHARED,
                            "rank %d of %s is on another node than rank 0, or in another IPC "
                            "namespace. Make a communicator with MPI_Comm_split_type and "
                            "MPI_COMM_TYPE_SHARED",
                            rank, lam_comm_label(comm));
    return MPI_SUCCESS;
}

static int set_up_targets(struct lam_win *win, struct lam_comm *comm, const struct lam_part *parts,
                          bool shares)
{
    struct lam_error failure = {0};
    lam_win_choose_mapped(win, parts, shares);
    lam_win_choose_ops(win);
    if (!win->direct && !win->holds_progress_thread && !parts[comm->rank].unused)
        win->holds_progress_thread = lam_progress_thread_hold(&lam_engine, &failure) == 0;
    return lam_win_create_memory(win, comm, parts, &failure);
}

/* The collective steps use the parent communicator, whose collectives are likely to be set up. */
static int join(struct lam_win *win, struct lam_part *part, struct lam_comm *comm)
{
    lam_serve_begin();
    part->memory = lam_context_of_memory();
    win->has_gpu_memory = win->bytes > 0 && lam_gpu_has(win->base);
    part->address = win->has_gpu_memory ? 0 : (uintptr_t)win->base;
    part->heap = lam_heap_holding(win->base, (uint64_t)win->bytes);
    part->index = win->object.index;
    part->apart = !lam_win_is_contiguous(win);
    struct lam_part *parts = lam_allocate((size_t)comm->size, sizeof *parts);
    int rc = lam_coll_allgather(lam_buffer_of_bytes(part, sizeof *part),
                                lam_buffer_of_bytes(parts, sizeof *part), comm);
    for (int rank = 0; rank < comm->size; rank++) {
        win->targets[rank].bytes = parts[rank].bytes;
        win->targets[rank].address = parts[rank].address;
        win->targets[rank].unit = parts[rank].unit;
        win->targets[rank].index = parts[rank].index;
    }
    if (rc == MPI_SUCCESS && win->flavor == MPI_WIN_FLAVOR_SHARED)
        rc = check_one_node(parts, comm);
    if (rc == MPI_SUCCESS)
        rc = set_up_targets(win, comm, parts, may_share());
    /* Each rank's own part may fit where a segment with those of all its neighbours does not. */
    if (rc == MPI_ERR_NO_MEM && win->flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        lam_win_destroy_memory(win);
        rc = set_up_targets(win, comm, parts, false);
    }
    if (rc == MPI_SUCCESS)
        lam_win_map_heaps(win, parts);
    free(parts);
    return rc;
}

static int create(int flavor, void *base, struct lam_part part, const struct lam_info *info,
                  struct lam_comm *comm, struct lam_win **result)
{
    struct lam_win *win = assemble(flavor, base, &part, comm);
    lam_win_take_hints(win, info);
    int rc = is_uncuttable(win) ? lam_coll_barrier(comm) : MPI_SUCCESS;
    lam_uncuttable_steps += is_uncuttable(win);
    if (rc == MPI_SUCCESS)
        rc = join(win, &part, comm);
    lam_uncuttable_steps -= is_uncuttable(win);
    /* This is the last step of MPI_File_open too, whose communicator is of no use once closed. */
    if (rc == MPI_SUCCESS && comm->health.revoked)
        rc = lam_fail_comm(comm);
    if (rc == MPI_SUCCESS)
        *result = win;
    else
        destroy(win, rc);
    return rc;
}

/* The same for a window of the program's. */
static int create_observed(int flavor, void *base, struct lam_part part,
                           const struct lam_info *info, struct lam_comm *comm,
                           struct lam_win **result)
{
    int rc = create(flavor, base, part, info, comm, result);
    if (rc == MPI_SUCCESS)
        LAM_OBSERVE_WINDOW(CREATED, *result);
    return rc;
}

int lam_win_create(void *base, int64_t bytes, int64_t unit, struct lam_info *info,
                   struct lam_comm *comm, struct lam_win **win)
{
    if (!base && bytes > 0)
        return lam_fail(MPI_ERR_BASE, "base is NULL, but size is %lld", (long long)bytes);
    return create_observed(MPI_WIN_FLAVOR_CREATE, base,
                           (struct lam_part){.bytes = bytes, .unit = unit}, info, comm, win);
}

int lam_win_create_counter(int64_t *counter, struct lam_comm *comm, struct lam_win **win)
{
    struct lam_part part = {.bytes = comm->rank == 0 ? sizeof *counter : 0,
                            .unit = sizeof *counter,
                            .unused = comm->rank != 0};
    return create(MPI_WIN_FLAVOR_CREATE, counter, part, NULL, comm, win);
}

int lam_win_create_dynamic(struct lam_info *info, struct lam_comm *comm, struct lam_win **win)
{
    return create_observed(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, (struct lam_part){.unit = 1}, info,
                           comm, win);
}

int lam_win_allocate(int64_t bytes, int64_t unit, struct lam_info *info, struct lam_comm *comm,
                     void **base, struct lam_win **win, int flavor)
{
    struct lam_part part = {.bytes = bytes, .unit = unit};
    int rc = lam_hint_alignment(info, &part.alignment);
    if (rc == MPI_SUCCESS)
        rc = create_observed(flavor, NULL, part, info, comm, win);
    if (rc == MPI_SUCCESS)
        *base = (*win)->base;
    return rc;
}

/* `handle` is NULL for a window of the library's own. */
int lam_win_free(struct lam_win *win, MPI_Win *handle)
{
    int rc = lam_epoch_check_none(win, LAM_EPOCH_ANY);
    if (rc == MPI_SUCCESS)
        rc = lam_attributes_delete(&win->object);
    if (rc == MPI_SUCCESS)
        LAM_OBSERVE_WINDOW(FREEING, win);
    /* Until every rank is here, one may still lock this rank's memory. */
    if (rc == MPI_SUCCESS)
        rc = lam_coll_barrier(win->comm);
    if (rc == MPI_SUCCESS && is_uncuttable(win)) {
        lam_uncuttable_steps++;
        rc = lam_coll_barrier(win->comm);
        lam_uncuttable_steps--;
    }
    if (rc != MPI_SUCCESS && !tells_of_death(rc))
        return rc;
    /* The error is raised when the window has gone. */
    if (handle && rc != MPI_SUCCESS)
        lam_comm_blame(win->comm);
    if (handle)
        *handle = MPI_WIN_NULL;
    destroy(win, rc);
    return rc;
}
