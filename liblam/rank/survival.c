/* A rank's notices to its job's home. */
#include "liblam/survival.h"

#include "liblam/rank/self.h"

int lam_runtime_notify(const struct lam_notice *notice, const struct lam_members *members,
                       size_t count, struct lam_error *error)
{
    if (lam_rank_state.events.socket < 0)
        return lam_error_set(error, "it needs Lamina's daemons, so start the job with mpirun");
    struct lam_wire message =
        *LAM_WIRE(LAM_RAW(*notice), LAM_BYTES(members, count * sizeof *members));
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_channel_call(&lam_rank_state.requests, LAM_NOTICE, &message, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_wire_destroy(&message);
    return rc;
}
