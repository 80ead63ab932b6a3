/* Shows observers the calls on windows that have fast paths. */
#include "libmpi/rma/observed.h"

#include "libmpi/datatype/shown.h"

static struct lam_win *find_window(MPI_Win handle, int rank)
{
    struct lam_win *win = lam_object_find(LAM_INDEX(handle), LAM_KIND_WIN);
    return win && rank >= 0 && rank < win->comm->size ? win : NULL;
}

void lam_show_window_step(enum lam_window_step step, MPI_Win handle, int rank, bool of_all)
{
    struct lam_win *win = lam_observed.windows ? find_window(handle, rank) : NULL;
    if (win)
        LAM_OBSERVE(window, &(struct lam_window_event){step, win, .rank = of_all ? LAM_ANY : rank});
}

void lam_show_window_access(enum lam_access_sort sort, MPI_Win handle, int rank,
                            MPI_Aint displacement, int64_t count, MPI_Datatype type,
                            int64_t origin_count, MPI_Datatype origin_type, bool has_request)
{
    struct lam_window_access access = {
        .win = find_window(handle, rank),
        .remote = {rank, displacement, count, lam_usable_type(count, type)},
        .origin = {NULL, origin_count, lam_usable_type(origin_count, origin_type)},
        .sort = sort,
        .has_request = has_request};
    if (!access.win || !access.remote.type)
        return;
    uint64_t bytes = (uint64_t)(count * access.remote.type->size);
    LAM_OBSERVE(one_sided, access.win->comm, rank, sort & LAM_ACCESS_PUT ? bytes : 0,
                sort & LAM_ACCESS_GET ? bytes : 0);
    if (access.origin.type)
        LAM_OBSERVE(window_access, &access);
}
