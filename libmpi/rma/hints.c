/* The info hints of a window. Most are promises that the program may read back; operations are as
 * fast without them. */
#include "libmpi/info/hints.h"
#include "api/rma.h"
#include "libmpi/rma/memory.h"

static const struct lam_hint hints[] = {
    {"no_locks", .initial = "false"},
    {"accumulate_ordering",
     "rar,raw,war,waw",
     {"rar", "raw", "war", "waw", "none"},
     .is_list = true},
    {"accumulate_ops", "same_op_no_op", .words = {"same_op", "same_op_no_op"}},
    {"mpi_accumulate_granularity", "0", {"0"}, .fixed = true},
    {"same_size", "false", .fixed = true},
    {"same_disp_unit", "false", .fixed = true},
    {"alloc_shared_noncontig", "false", .fixed = true},
    {0},
};

bool lam_win_is_contiguous(const struct lam_win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_SHARED &&
           lam_hint_flag(win->hints, "alloc_shared_noncontig") != 1;
}

void lam_win_take_hints(struct lam_win *win, const struct lam_info *info)
{
    win->hints = lam_info_copy(NULL);
    lam_hints_keep(win->hints, hints, info, true);
    const char *alignment = lam_info_find(info, LAM_ALIGNMENT_HINT);
    if (alignment && lam_win_allocates(win) && !lam_win_is_contiguous(win))
        lam_info_store(win->hints, LAM_ALIGNMENT_HINT, alignment);
}

int lam_win_set_info(struct lam_win *win, struct lam_info *info)
{
    lam_hints_keep(win->hints, hints, info, false);
    return MPI_SUCCESS;
}

int lam_win_get_info(struct lam_win *win, struct lam_info **info)
{
    *info = lam_hints_report(win->hints, hints);
    return MPI_SUCCESS;
}
