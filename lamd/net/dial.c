/* Tries a daemon's addresses, and keeps the first link that is welcomed. */
#include "lamd/net/dial.h"

#include "lamd/core/daemon.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_START_MS = 250, FIRST_DIAL_MS = 10000, REDIAL_MS = 3000 };

struct dial_attempt {
    struct lam_dial *dial;
    union lam_address address;
    struct lam_link *link; /* NULL before and after. */
    char outcome[256];
};

struct lam_dial {
    int slot;
    enum lam_knock purpose;
    lam_dial_done *done;
    void *context;
    enum lam_dial_failure failure;
    struct event *others, *deadline;
    int count, started, failed;
    struct dial_attempt attempts[];
};

void lam_dial_cancel(struct lam_dial *dial)
{
    for (int i = 0; i < dial->started; i++)
        if (dial->attempts[i].link)
            lam_link_destroy(dial->attempts[i].link);
    event_free(dial->others);
    event_free(dial->deadline);
    free(dial);
}

static void finish(struct lam_dial *dial, struct lam_link *link, const char *why)
{
    lam_dial_done *done = dial->done;
    void *context = dial->context;
    enum lam_dial_failure failure = dial->failure;
    lam_dial_cancel(dial);
    done(context, link, failure, why);
}

static void give_up(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_dial *dial = context;
    struct lam_error why = {"no address worked:"};
    for (const struct dial_attempt *one = dial->attempts; one < dial->attempts + dial->started;
         one++)
        lam_error_append(&why, "\n  %s port %d: %s", lam_address_format(&one->address).text,
                         lam_address_port(&one->address),
                         *one->outcome ? one->outcome : "no answer");
    if (dial->failure == LAM_DIAL_SILENT)
        lam_error_append(&why, "\nIf a firewall is in the way, name ports that it allows: "
                               "-ssi boot_ports FIRST-LAST");
    finish(dial, NULL, why.text);
}

/* The dial keeps the failure that tells the most. */
static void fail_attempt(struct dial_attempt *attempt, enum lam_dial_failure failure,
                         const char *why)
{
    struct lam_dial *dial = attempt->dial;
    snprintf(attempt->outcome, sizeof attempt->outcome, "%s", why);
    dial->failure = LAM_MAX(dial->failure, failure);
    if (attempt->link)
        lam_link_destroy(attempt->link);
    attempt->link = NULL;
    /* With no address left it is time to give up. Otherwise the others need wait no longer. */
    dial->failed++;
    lam_timer_start(dial->failed == dial->count ? dial->deadline : dial->others, 0);
}

static void on_closed(void *context, const char *why)
{
    struct dial_attempt *attempt = context;
    fail_attempt(attempt, lam_link_was_refused(attempt->link) ? LAM_DIAL_CLOSED : LAM_DIAL_SILENT,
                 why);
}

static void on_greeted(void *context)
{
    const struct dial_attempt *attempt = context;
    lam_link_send(attempt->link, LAM_OVERLAY_KNOCK,
                  LAM_WIRE(LAM_NUMBER(lamd.universe.self), LAM_NUMBER(attempt->dial->slot),
                           LAM_NUMBER(attempt->dial->purpose)));
}

static void on_message(void *context, uint32_t type, struct lam_wire *message)
{
    struct dial_attempt *attempt = context;
    if (type != LAM_OVERLAY_WELCOME) {
        bool halting = type == LAM_OVERLAY_HALT;
        fail_attempt(attempt, LAM_DIAL_REJECTED,
                     halting ? "the universe is halting" : lam_wire_get_text(message));
        return;
    }
    struct lam_link *link = attempt->link;
    attempt->link = NULL;
    finish(attempt->dial, link, NULL);
}

static void start_next(struct lam_dial *dial)
{
    static const struct lam_link_events events = {
        .greeted = on_greeted, .message = on_message, .closed = on_closed};
    struct dial_attempt *attempt = &dial->attempts[dial->started++];
    const union lam_address *address = &attempt->address;
    int end = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (end >= 0 &&
        (connect(end, &address->any, lam_address_length(address)) == 0 || errno == EINPROGRESS)) {
        attempt->link = lam_link_create(end, LAM_LINK_DIALLED, &events, attempt);
        return;
    }
    fail_attempt(attempt, errno == ECONNREFUSED ? LAM_DIAL_CLOSED : LAM_DIAL_SILENT,
                 strerror(errno));
    if (end >= 0)
        close(end);
}

static void start_others(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_dial *dial = context;
    while (dial->started < dial->count)
        start_next(dial);
}

struct lam_dial *lam_dial(int slot, const struct lam_contact *contact, enum lam_knock purpose,
                          lam_dial_done *done, void *context)
{
    int count = contact ? contact->count : 1;
    const union lam_address *addresses =
        contact ? contact->addresses : &lamd.universe.nodes[slot].address;
    struct lam_dial *dial = lam_allocate(1, sizeof *dial + count * sizeof *dial->attempts);
    *dial = (struct lam_dial){slot, purpose, done, context, .count = count};
    for (int i = 0; i < count; i++)
        dial->attempts[i] = (struct dial_attempt){dial, .address = addresses[i]};
    dial->others = evtimer_new(lamd.base, start_others, dial);
    dial->deadline = evtimer_new(lamd.base, give_up, dial);
    lam_timer_start(dial->others, HEAD_START_MS);
    lam_timer_start(dial->deadline, purpose == LAM_KNOCK_JOIN ? FIRST_DIAL_MS : REDIAL_MS);
    if (count > 0)
        start_next(dial);
    return dial;
}
