/* A window's name, and where its ranks' memory is. */
#include "api/comm.h"
#include "api/rma.h"

#include <stdlib.h>

void lam_win_label(struct lam_win *win)
{
    char *label =
        win->name[0] ? lam_format("window %s", win->name) : lam_format("window #%d", win->number);
    lam_comm_set_name(win->comm, label);
    free(label);
}

int lam_win_set_name(struct lam_win *win, const char *name)
{
    lam_object_name_store(win->name, name);
    lam_win_label(win);
    return MPI_SUCCESS;
}

static const struct lam_target *first_with_memory(const struct lam_win *win)
{
    for (int rank = 0; rank < win->comm->size; rank++)
        if (win->targets[rank].bytes > 0)
            return &win->targets[rank];
    return win->targets;
}

int lam_win_shared_query(struct lam_win *win, int rank, MPI_Aint *bytes, int64_t *unit, void **base)
{
    if (!bytes)
        return lam_arg_null("size");
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return lam_fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    const struct lam_target *target =
        rank == MPI_PROC_NULL ? first_with_memory(win) : &win->targets[rank];
    /* With no pointer into a peer's heap, the program leaves MPI_Win_lock_all free to be lazy. */
    *bytes = target == win->self || (target->mapped && win->flavor != MPI_WIN_FLAVOR_CREATE)
                 ? target->bytes
                 : 0;
    *unit = target->unit;
    /* In contiguous memory even an empty part has a place, from which the others can be found. */
    *base = *bytes > 0 || lam_win_is_contiguous(win) ? target->base : NULL;
    return MPI_SUCCESS;
}
