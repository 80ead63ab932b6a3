/* Chooses between a visit and frames. */
#include "libmpi/rma/visit.h"

#include "libmpi/engine/engine.h"
#include "libmpi/rma/locate.h"
#include "rpi/engine/visit.h"

/* With less, the system calls make a visit slower than frames to a target that polls. */
enum { SHORTEST_VISIT_BYTES = 256 << 10 };

static __attribute__((noinline)) int try_visit(struct lam_win *win, const struct lam_access *access,
                                               struct lam_request **request)
{
    const struct lam_target *target = access->target;
    bool writes = access->action == LAM_ACTION_PUT;
    struct lam_data here = lam_buffer_data(writes ? access->operand : access->result);
    /* The side that is read has the length; the other may have more room. */
    struct lam_visit visit = {.here = here.base,
                              .there = target->address +
                                       (uint64_t)(access->offset + access->footprint.low),
                              .bytes = writes ? here.bytes : (uint64_t)access->footprint.bytes,
                              .writes = writes};
    if (access->shape || here.layout || !target->address || visit.bytes < SHORTEST_VISIT_BYTES ||
        !lam_rpi_visit(&lam_engine, target->process, &visit))
        return lam_origin_issue(win, access, request);
    /* The flush will have nothing to wait for, and others may be waiting for this rank. */
    lam_win_make_progress(win);
    return lam_access_done_at_once(win, request, MPI_SUCCESS);
}

int lam_visit_or_issue(struct lam_win *win, const struct lam_access *access,
                       struct lam_request **request)
{
    if (LAM_LIKELY(access->footprint.bytes < SHORTEST_VISIT_BYTES))
        return lam_origin_issue(win, access, request);
    return try_visit(win, access, request);
}
