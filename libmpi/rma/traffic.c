/* Announces the traffic of one-sided operations. */
#include "libmpi/rma/traffic.h"

#include "libmpi/core/call.h"
#include "libmpi/observer/observer.h"
#include "libmpi/rma/window.h"

void lam_win_show_traffic(MPI_Win handle, int rank, int64_t put_count, int64_t fetched_count,
                          MPI_Datatype datatype)
{
    if (!lam_calls_are_observed())
        return;
    const struct lam_win *win = lam_object_find(LAM_INDEX(handle), LAM_KIND_WIN);
    const struct lam_type *type = lam_object_find(LAM_INDEX(datatype), LAM_KIND_TYPE);
    if (win && type && rank >= 0 && rank < win->comm->size && put_count >= 0 && fetched_count >= 0)
        LAM_OBSERVE(one_sided, win->comm, rank, (uint64_t)put_count * (uint64_t)type->size,
                    (uint64_t)fetched_count * (uint64_t)type->size);
}
