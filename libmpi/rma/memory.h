/* The memory that the library allocates for a window. */
#ifndef LAM_RMA_MEMORY_H
#define LAM_RMA_MEMORY_H

#include "libmpi/rma/window.h"

/* What each rank tells the others about its part of a new window. */
struct lam_part {
    int64_t bytes, unit;
    int64_t alignment;
    uint64_t node; /* A hash, which serves across jobs. */
    uint32_t index;
    uint32_t apart; /* It need not follow the previous rank's part. */
};

static inline bool lam_win_allocates(const struct lam_win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED;
}

/* Collective. Gives the window its locks, allocates memory if its flavour says so, and maps the
 * targets that it can. If `failure` has a text on any rank, or memory is short, all ranks fail. */
int lam_win_furnish(struct lam_win *win, struct lam_comm *comm, const struct lam_part *parts,
                    struct lam_error *failure);

void lam_win_unfurnish(struct lam_win *win);

#endif
