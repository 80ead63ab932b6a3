/* Notes where each request was made, and reports those that are never completed.
 *
 * Making a request is a fast path, and announces nothing. But the next request is always the first
 * spare one, so a call has made it if it has a handle by the time that the call returns. */
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/core/call.h"
#include "libmpi/observer/site.h"
#include "libmpi/p2p/request.h"

/* The latest call of any thread, and the request that it makes, if it makes one. */
static const struct lam_call *latest_call;
static struct lam_request *next_request;

static void note_next_request(const struct lam_call *call)
{
    if (!lam_spare_requests)
        lam_spare_requests = lam_request_allocate();
    next_request = lam_spare_requests;
    latest_call = call;
}

static void note_origin(const struct lam_call *call)
{
    if (call != latest_call || lam_object_at(next_request->object.index) != next_request)
        return;
    next_request->origin = lam_call_site(call);
}

struct lam_observer lam_request_checker = {.call_entered = note_next_request,
                                           .call_leaving = note_origin};

bool lam_check_find_origin(const struct lam_request *request, struct lam_site *site)
{
    if (request == next_request || !request->origin)
        return false;
    lam_site_describe(site, request->origin);
    return true;
}

void lam_check_leftover_requests(void)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        /* MPI_Request_free gives a pending request an `on_done`, which destroys it. */
        bool freed = request->transfer.on_done;
        struct lam_site site;
        if (request->active && !freed && lam_check_find_origin(request, &site))
            lam_finding_report(&site, NULL,
                               "a request of rank %d was neither completed nor freed before %s",
                               site.rank, lam_call->name);
    }
}
