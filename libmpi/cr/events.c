/* Hands the library's events to the parts of checkpointing. Between attempts, once the sampling has
 * ended, only new communicators are observed, and messages take the fast path. */
#include "libmpi/cr/events.h"

#include "libmpi/cr/attempt.h"
#include "libmpi/cr/audit.h"
#include "libmpi/cr/lineage.h"
#include "libmpi/cr/log.h"
#include "libmpi/cr/marker.h"
#include "libmpi/cr/module.h"
#include "libmpi/cr/replay.h"
#include "libmpi/cr/usage.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/p2p.h"

static void on_comm_created(struct lam_comm *comm, struct lam_comm *parent)
{
    lam_lineage_assign(comm, parent);
    if (comm->lineage)
        lam_replay_on(comm);
}

static void on_sending(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                       bool *synchronous) /* NOLINT(readability-non-const-parameter) */
{
    (void)synchronous;
    struct lam_data bytes = lam_buffer_data(data);
    lam_usage_note_send(&bytes, comm->remote->processes[to.rank], comm);
}

static void on_receiving(struct lam_envelope *wanted, const struct lam_comm *comm)
{
    if (wanted->rank == LAM_ANY) {
        lam_replay_steer(wanted, comm);
        lam_replay_pass_wildcard(wanted->context, wanted->tag);
        lam_log_wildcard(wanted, wanted->tag, false);
    }
    lam_usage_note_receive(wanted, comm);
}

static void on_probing(struct lam_envelope *wanted, const struct lam_comm *comm)
{
    if (wanted->rank == LAM_ANY)
        lam_replay_steer(wanted, comm);
}

static void on_probed(const struct lam_envelope *wanted, const struct lam_envelope *found,
                      struct lam_route from, const struct lam_comm *comm, bool matching)
{
    if (from.rank == MPI_ANY_SOURCE) {
        lam_replay_pass_wildcard(wanted->context, wanted->tag);
        lam_log_wildcard(found, wanted->tag, true);
    }
    lam_replay_check_probed(found);
    lam_log_probe(found, comm->remote->processes[found->rank]);
    if (matching)
        lam_usage_note_receive(wanted, comm);
}

static void on_receive_accepted(const struct lam_transfer *receive, int process)
{
    lam_replay_accept(receive);
    lam_log_accept(receive, process);
}

static void on_receive_ended(const struct lam_transfer *receive, int process,
                             enum lam_outcome outcome)
{
    lam_replay_receive(receive, process, outcome);
    lam_log_receive(receive, process, outcome);
    lam_cr_review_subscriptions();
}

static struct lam_observer communicators = {.comm_created = on_comm_created};

static struct lam_observer messages = {
    .sending = on_sending, .receiving = on_receiving, .probing = on_probing, .probed = on_probed};

static struct lam_observer crossings = {.receive_accepted = on_receive_accepted,
                                        .receive_ended = on_receive_ended,
                                        .channel_opened = lam_markers_greet,
                                        .epoch = lam_markers_check_access};

void lam_cr_review_subscriptions(void)
{
    bool may_cross = lam_attempt_is_between(LAM_CR_WATCHING, LAM_CR_SEALED) || lam_replay_is_on();
    lam_observer_subscribe(&communicators, lam_cr_module != NULL);
    lam_observer_subscribe(&messages, may_cross || lam_usage_is_sampled() || lam_audit_is_on());
    lam_observer_subscribe(&crossings, may_cross);
}
