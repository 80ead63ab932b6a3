/* The checks of put and get. The commonest cases never come here; see fast_path.h. */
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

static inline int put(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_PUT, .operand = data};
    int rc = lam_remote_check_room(remote, lam_buffer_bytes(data), "origin",
                                   lam_remote_bytes(remote), "target");
    if (rc == MPI_SUCCESS)
        rc = lam_access_locate(win, remote, &access);
    if (access.target)
        return access.target->ops->put(win, &access, request);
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
    if (access.target)
        return access.target->ops->get(win, &access, request);
    return lam_access_done_at_once(win, request, rc);
}

int lam_put_slow_path(struct lam_buffer data, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request)
{
    lam_type_hold(data.type);
    lam_type_hold(remote->type);
    int rc = put(data, remote, win, request);
    lam_type_release(remote->type);
    lam_type_release(data.type);
    return rc;
}

int lam_get_slow_path(struct lam_buffer room, const struct lam_remote *remote, struct lam_win *win,
                      struct lam_request **request)
{
    lam_type_hold(room.type);
    lam_type_hold(remote->type);
    int rc = get(room, remote, win, request);
    lam_type_release(remote->type);
    lam_type_release(room.type);
    return rc;
}
