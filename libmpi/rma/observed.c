/* Shows observers the calls on windows that have fast paths. */
#include "libmpi/rma/observed.h"

#include "libmpi/datatype/shown.h"
#include "libmpi/rma/traffic.h"

static struct lam_win *find_window(MPI_Win handle, int rank)
{
    struct lam_win *win =
        lam_observed.windows ? lam_object_find(LAM_INDEX(handle), LAM_KIND_WIN) : NULL;
    return win && rank >= 0 && rank < win->comm->size ? win : NULL;
}

void lam_show_window_step(enum lam_window_step step, MPI_Win handle, int rank, bool of_all)
{
    struct lam_win *win = find_window(handle, rank);
    if (win)
        LAM_OBSERVE(window, &(struct lam_window_event){step, win, .rank = of_all ? LAM_ANY : rank});
}

void lam_show_window_access(enum lam_access_sort sort, MPI_Win handle, int rank,
                            MPI_Aint displacement, int64_t count, MPI_Datatype type,
                            int64_t origin_count, MPI_Datatype origin_type, bool has_request)
{
    lam_win_show_traffic(handle, rank, sort & LAM_ACCESS_PUT ? count : 0,
                         sort & LAM_ACCESS_GET ? count : 0, type);
    struct lam_window_access access = {
        .win = find_window(handle, rank),
        .remote = {rank, displacement, count, lam_usable_type(count, type)},
        .origin = {NULL, origin_count, lam_usable_type(origin_count, origin_type)},
        .sort = sort,
        .has_request = has_request};
    if (access.win && access.remote.type && access.origin.type)
        LAM_OBSERVE(window_access, &access);
}
