/* Put and get. The commonest cases never come here; see shortcuts.h. */
#include "api/rma.h"
#include "libmpi/rma/locate.h"

int lam_remote_out_of_range(const struct lam_win *win, const struct lam_remote *remote)
{
    const struct lam_target *target = &win->targets[remote->rank];
    if (remote->displacement < 0 && win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return lam_arg_natural(remote->displacement, MPI_ERR_DISP, "target_disp");
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return lam_refusal_explain(
            win, target, (struct lam_refusal){LAM_FAULT_UNATTACHED, remote->displacement});
    return lam_fail(MPI_ERR_RMA_RANGE,
                    "%lld of %s at displacement %lld, in units of %lld bytes, do not fit in the "
                    "%lld bytes that rank %d has in %s",
                    (long long)remote->count, lam_type_label(remote->type),
                    (long long)remote->displacement, (long long)target->unit,
                    (long long)target->bytes, remote->rank, win->comm->name);
}

static inline void copy(struct lam_data to, struct lam_data from)
{
    if (LAM_LIKELY(!to.layout && !from.layout))
        lam_copy(to.base, from.base, from.bytes);
    else
        lam_data_copy(&to, &from, from.bytes);
}

static inline int put(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_PUT, .operand = data};
    int rc = lam_remote_check_room(remote, lam_buffer_bytes(data), "origin",
                                   lam_remote_bytes(remote), "target");
    if (rc == MPI_SUCCESS)
        rc = lam_access_locate(win, remote, &access);
    if (access.target && !access.target->mapped)
        return lam_origin_issue(win, &access, request);
    if (access.target) {
        copy(lam_access_place(&access), lam_buffer_data(data));
        win->has_put = true;
    }
    return lam_access_done_at_once(win, request, rc);
}

static inline int get(struct lam_buffer room, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_GET, .result = room};
    int rc = lam_remote_check_room(remote, lam_remote_bytes(remote), "target",
                                   lam_buffer_bytes(room), "origin");
    if (rc == MPI_SUCCESS)
        rc = lam_access_locate(win, remote, &access);
    if (access.target && !access.target->mapped)
        return lam_origin_issue(win, &access, request);
    if (access.target)
        copy(lam_buffer_data(room), lam_access_place(&access));
    return lam_access_done_at_once(win, request, rc);
}

int lam_put_in_full(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                    struct lam_request **request)
{
    lam_type_hold(data.type);
    lam_type_hold(remote->type);
    int rc = put(data, remote, win, request);
    lam_type_release(remote->type);
    lam_type_release(data.type);
    return rc;
}

int lam_get_in_full(struct lam_buffer room, const struct lam_remote *remote, struct lam_win *win,
                    struct lam_request **request)
{
    lam_type_hold(room.type);
    lam_type_hold(remote->type);
    int rc = get(room, remote, win, request);
    lam_type_release(remote->type);
    lam_type_release(room.type);
    return rc;
}
