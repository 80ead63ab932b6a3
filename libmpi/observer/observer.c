/* Keeps the subscriptions, and opens the slow paths that they need. */
#include "libmpi/observer/observer.h"

#include "libmpi/engine/engine.h"
#include "rpi/engine/observer.h"

#include <assert.h>

struct lam_observer *lam_observers;
struct lam_observed lam_observed;

static void pass_accepted(const struct lam_transfer *receive, int process)
{
    LAM_OBSERVE(receive_accepted, receive, process);
}

static void pass_ended(const struct lam_transfer *receive, int process, enum lam_outcome outcome)
{
    LAM_OBSERVE(receive_ended, receive, process, outcome);
}

static void pass_withdrawn(const struct lam_envelope *message)
{
    LAM_OBSERVE(message_withdrawn, message);
}

static void pass_unqueued(const struct lam_transfer *send, struct lam_transfer *ahead)
{
    LAM_OBSERVE(send_unqueued, send, ahead);
}

/* A channel has only one first frame, so the first subscriber that offers one has it. */
static bool pass_opened(struct lam_envelope *first)
{
    for (const struct lam_observer *each = lam_observers; each; each = each->next)
        if (each->subscribed && each->channel_opened && each->channel_opened(first))
            return true;
    return false;
}

static void review_subscriptions(void)
{
    static const struct lam_rpi_observer relay = {pass_accepted, pass_ended, pass_withdrawn,
                                                  pass_unqueued, pass_opened};
    bool calls = false, matching = false;
    lam_observed = (struct lam_observed){0};
    for (const struct lam_observer *each = lam_observers; each; each = each->next) {
        if (!each->subscribed)
            continue;
        calls |= each->call_entered || each->call_leaving || each->call_over || each->requests ||
                 each->handle_freed || each->buffer;
        lam_observed.buffers |= each->buffer != NULL;
        matching |= each->receive_accepted || each->receive_ended || each->message_withdrawn ||
                    each->send_unqueued || each->channel_opened;
        lam_observed.messages |=
            each->sending || each->receiving || each->probing || each->probed || each->received;
        lam_observed.empty_collectives |= each->collective || each->meeting || each->buffer;
        lam_observed.collectives |=
            lam_observed.empty_collectives || each->collective_made || each->collective_given;
        lam_observed.windows |= each->window || each->window_access;
        lam_observed.epochs |= each->epoch != NULL;
    }
    lam_engine_divert(&lam_engine, calls || lam_observed.windows);
    lam_rpi_observer = matching ? &relay : NULL;
}

void lam_observer_subscribe(struct lam_observer *observer, bool subscribed)
{
    assert(lam_engine_is_held(&lam_engine));
    if (observer->subscribed == subscribed)
        return;
    /* An observer sees one event at a time, since the library's lock then covers all engines. */
    if (subscribed)
        lam_sides_cover(&lam_engine);
    if (!observer->listed) {
        observer->listed = true;
        observer->next = lam_observers;
        lam_observers = observer;
    }
    observer->subscribed = subscribed;
    review_subscriptions();
    if (!subscribed)
        lam_sides_uncover(&lam_engine);
}
