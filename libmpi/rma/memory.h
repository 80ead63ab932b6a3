/* The memory that the library allocates for a window. */
#pragma once

#include "liblam/rank/heap.h"
#include "libmpi/rma/window.h"

/* What each rank tells the others about its part of a new window. */
struct lam_part {
    int64_t bytes, unit;
    int64_t alignment;
    uint64_t address;          /* Of memory that the program has given. */
    struct lam_heap_name heap; /* The one that holds that memory, if any does. */
    uint64_t memory;           /* From lam_context_of_memory(), which serves across jobs. */
    uint32_t index;
    uint16_t apart;  /* It need not follow the previous rank's part. */
    uint16_t unused; /* No operation or request for a lock will ever come to it. */
};

static inline bool lam_win_allocates(const struct lam_win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED;
}

/* Decides which targets to map, and so whether the window is direct. Without `shares`, which all
 * ranks must agree on, a rank maps only itself, unless the window is a shared one. */
void lam_win_choose_mapped(struct lam_win *win, const struct lam_part *parts, bool shares);

/* Collective. Gives the window its locks, allocates memory if its flavour says so, and maps those
 * targets. If `failure` has a text on any rank, or memory is short, all ranks fail. */
int lam_win_create_memory(struct lam_win *win, struct lam_comm *comm, const struct lam_part *parts,
                          struct lam_error *failure);

/* In a created window that has its memory, maps the targets whose parts lie in shared heaps. */
void lam_win_map_heaps(struct lam_win *win, const struct lam_part *parts);

void lam_win_destroy_memory(struct lam_win *win);

/* Whether a rank of this movable job has ever been in a shared window with this one. The program
 * then counts on their sharing a node. */
bool lam_win_was_shared_with(int process);
