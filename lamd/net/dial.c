/* Tries a parent's addresses, and keeps the first link that is welcomed. */
#include "lamd/net/dial.h"

#include "lamd/core/daemon.h"
#include "lamd/net/neighbours.h"
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_START_MS = 250, FIRST_DIAL_MS = 10000, REDIAL_MS = 3000 };

struct dial_attempt {
    struct lam_link *link; /* NULL before and after. */
    char outcome[256];
};

static struct {
    int slot;
    bool newcomer;
    lam_dial_done *done;
    struct lam_contact contact;
    struct dial_attempt attempts[LAM_NETWORK_ADDRESSES];
    int started, failed;
    enum lam_dial_failure failure;
    struct event *others, *deadline;
} dial;

void lam_dial_cancel(void)
{
    for (int i = 0; i < dial.started; i++)
        if (dial.attempts[i].link)
            lam_link_destroy(dial.attempts[i].link);
    if (dial.deadline) {
        event_free(dial.others);
        event_free(dial.deadline);
    }
    memset(&dial, 0, sizeof dial);
}

static void give_up(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    struct lam_error why = {"no address worked:"};
    for (int i = 0; i < dial.started; i++) {
        const union lam_address *address = &dial.contact.addresses[i];
        lam_error_append(&why, "\n  %s port %d: %s", lam_address_format(address).text,
                         lam_address_port(address),
                         *dial.attempts[i].outcome ? dial.attempts[i].outcome : "no answer");
    }
    if (dial.failure == LAM_DIAL_SILENT)
        lam_error_append(&why, "\nIf a firewall is in the way, name ports that it allows: "
                               "-ssi boot_ports FIRST-LAST");
    lam_dial_done *done = dial.done;
    enum lam_dial_failure failure = dial.failure;
    lam_dial_cancel();
    done(NULL, failure, why.text);
}

static void on_closed(void *context, const char *why)
{
    struct dial_attempt *attempt = context;
    snprintf(attempt->outcome, sizeof attempt->outcome, "%s", why);
    if (dial.failure == LAM_DIAL_SILENT && strcmp(why, strerror(ECONNREFUSED)) == 0)
        dial.failure = LAM_DIAL_CLOSED;
    if (attempt->link)
        lam_link_destroy(attempt->link);
    attempt->link = NULL;
    /* With no address left it is time to give up. Otherwise the others need wait no longer. */
    dial.failed++;
    lam_timer_start(dial.failed == dial.contact.count ? dial.deadline : dial.others, 0);
}

static void on_greeted(void *context)
{
    const struct dial_attempt *attempt = context;
    lam_link_send(
        attempt->link, LAM_OVERLAY_KNOCK,
        LAM_WIRE(LAM_NUMBER(lamd.universe.self), LAM_NUMBER(dial.slot), LAM_NUMBER(dial.newcomer)));
}

static void on_message(void *context, uint32_t type, struct lam_wire *message)
{
    struct dial_attempt *attempt = context;
    if (type != LAM_OVERLAY_WELCOME) {
        bool halting = type == LAM_OVERLAY_HALT;
        dial.failure = halting ? LAM_DIAL_HALTING : LAM_DIAL_REJECTED;
        on_closed(attempt, halting ? "the universe is halting" : lam_wire_get_text(message));
        return;
    }
    struct lam_link *link = attempt->link;
    lam_dial_done *done = dial.done;
    attempt->link = NULL;
    lam_dial_cancel();
    done(link, LAM_DIAL_SILENT, NULL);
}

static void start_next(void)
{
    static const struct lam_link_events events = {
        .greeted = on_greeted, .message = on_message, .closed = on_closed};
    const union lam_address *address = &dial.contact.addresses[dial.started];
    struct dial_attempt *attempt = &dial.attempts[dial.started++];
    int end = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (end >= 0 &&
        (connect(end, &address->any, lam_address_length(address)) == 0 || errno == EINPROGRESS)) {
        attempt->link = lam_link_create(end, LAM_LINK_DIALLED, &events, attempt);
        return;
    }
    on_closed(attempt, strerror(errno));
    if (end >= 0)
        close(end);
}

static void start_others(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    while (dial.started < dial.contact.count)
        start_next();
}

void lam_dial(int slot, const struct lam_contact *contact, bool newcomer, lam_dial_done *done)
{
    assert(!dial.done);
    dial.slot = slot;
    dial.newcomer = newcomer;
    dial.done = done;
    dial.contact = *contact;
    dial.others = evtimer_new(lamd.base, start_others, NULL);
    dial.deadline = evtimer_new(lamd.base, give_up, NULL);
    lam_timer_start(dial.others, HEAD_START_MS);
    lam_timer_start(dial.deadline, newcomer ? FIRST_DIAL_MS : REDIAL_MS);
    if (contact->count > 0)
        start_next();
}
