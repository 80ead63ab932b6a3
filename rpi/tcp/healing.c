/* Times the calls of links in trouble, tells the user of them, and gives up. */
#include "rpi/tcp/healing.h"

#include "liblam/protocol/patience.h"
#include "liblam/util/system.h"
#include "rpi/tcp/calls.h"
#include "rpi/tcp/writer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SECOND_US = 1000000,
    CHECK_INTERVAL_US = SECOND_US,
    FIRST_PAUSE_US = 1000,
    LONGEST_PAUSE_US = 500000,
    /* A rank that closes a connection is probably ending with its job, or is about to call. */
    CLOSED_PAUSE_US = 100000,
    /* Look-ups for a late peer pause for a part of the wait so far, and in a large job for long
     * enough to leave the daemons to their work. */
    LOOK_UP_WAIT_PER_PAUSE = 8,
    LOOK_UP_PAUSE_PER_RANK_US = 100,
    REFUSED_PATIENCE_US = SECOND_US,
    /* A new call gets some time before the user is told that the old connection fell silent. */
    NAMED_AFTER_US = (LAM_SILENCE_S + 2) * SECOND_US,
    /* A check that is later than this finds that the process was stopped, or waited for a daemon.
     */
    STOPPED_US = 2 * SECOND_US,
};

static int64_t patience_us(const struct lam_tcp *tcp)
{
    return (int64_t)tcp->transport.self->patience_s * SECOND_US;
}

int64_t lam_tcp_silence_us(const struct lam_tcp *tcp)
{
    return LAM_MIN((int64_t)LAM_SILENCE_S * SECOND_US, patience_us(tcp) / 2);
}

bool lam_tcp_is_watched(const struct lam_tcp_link *link)
{
    return link->tcp->has_daemon && lam_tcp_link_is_in_job(link);
}

/* Prints a line about the peer. It cannot go by way of the daemon, which may be cut off too. */
static LAM_PRINTF(2, 3) void tell(const struct lam_tcp_link *link, const char *format, ...)
{
    struct lam_error what;
    va_list values;
    va_start(values, format);
    lam_error_vset(&what, format, values);
    va_end(values);
    const struct lam_identity *self = link->tcp->transport.self;
    dprintf(STDERR_FILENO, "%s: rank %d on %s: rank %d%s at %s %s\n", program_invocation_short_name,
            self->name.rank, self->host, link->endpoint->name.rank,
            lam_tcp_link_is_in_job(link) ? "" : " of another job",
            lam_tcp_listener_format(&link->address.listener).text, what.text);
}

void lam_tcp_end_trouble(struct lam_tcp_link *link)
{
    link->trouble = (struct lam_tcp_trouble){0};
    if (link->tcp->named != link)
        return;
    link->tcp->named = NULL;
    if (!link->lost)
        tell(link, "answers again");
}

void lam_tcp_abandon(struct lam_tcp_link *link)
{
    link->lost = true;
    lam_outbox_clear(&link->outbox);
    lam_tcp_link_hang_up(link);
    lam_tcp_end_trouble(link);
}

static const char *cause_of(const struct lam_tcp_link *link)
{
    if (link->trouble.cause == EBADMSG)
        return "what it sends arrives damaged";
    if (link->trouble.cause == EPROTONOSUPPORT)
        return "it runs another release of Lamina";
    if (link->trouble.cause)
        return strerror(link->trouble.cause);
    return link->connection ? "no answer" : "the connection keeps ending";
}

/* The peer's process has ended, as far as can be told. */
static void lose_to_refusal(struct lam_tcp_link *link)
{
    bool was_connected = link->was_open && !link->parted && !link->peer_parted;
    struct lam_error why = {"its connection ended"};
    if (!was_connected)
        lam_error_set(&why, "%s: %s", lam_tcp_listener_format(&link->address.listener).text,
                      cause_of(link));
    /* If a firewall has posed as its host, it lives on and waits for sends that count as done. */
    bool is_sudden = was_connected && !link->trouble.peer_closed && !link->peer_leaving &&
                     link->tcp->presence != LAM_LEAVING_WITH_JOB;
    if (is_sudden && lam_tcp_link_is_in_job(link) && lam_tcp_link_is_owed(link))
        tell(link,
             "refuses calls, so it counts as gone. It may lack messages that were sent to it");
    lam_tcp_abandon(link);
    lam_endpoint_lose(link->endpoint, !was_connected, &why);
}

static void lose_to_silence(struct lam_tcp_link *link)
{
    struct lam_error why;
    lam_error_set(&why, "%s, for %d s: %s. The setting boot_patience changes that time",
                  lam_tcp_listener_format(&link->address.listener).text,
                  link->tcp->transport.self->patience_s, cause_of(link));
    /* For a rank of this job, unreachable means that the job cannot go on. */
    bool unreachable = lam_tcp_link_is_in_job(link)
                           ? lam_tcp_link_is_owed(link) || link->trouble.cause != ECONNREFUSED
                           : !link->was_open;
    lam_tcp_abandon(link);
    lam_endpoint_lose(link->endpoint, unreachable, &why);
}

/* Whether a refusal shows that the peer has ended. */
static bool believes_refusal(const struct lam_tcp_link *link, int64_t now)
{
    bool in_job = lam_tcp_link_is_in_job(link);
    if (link->peer_leaving || (in_job && link->tcp->presence == LAM_LEAVING_WITH_JOB))
        return true;
    if (lam_tcp_is_watched(link))
        return false;
    bool closed = link->parted || link->peer_parted || link->trouble.peer_closed;
    bool at_once = link->was_open ? closed && !link->uncallable : !in_job;
    int64_t since_us = link->trouble.refused_since_us;
    return at_once || (since_us && now - since_us >= REFUSED_PATIENCE_US);
}

/* When the kernel gives up on a connection, it reports the last error that ICMP has brought. */
static bool is_timeout(int cause)
{
    return cause == ETIMEDOUT || cause == EHOSTUNREACH || cause == ENETUNREACH ||
           cause == EHOSTDOWN || cause == ECONNREFUSED;
}

static void plan_call(struct lam_tcp_link *link, int64_t call_us)
{
    link->trouble.call_us = call_us;
    link->tcp->due_us = LAM_MIN(link->tcp->due_us, call_us);
    link->trouble.pause_us =
        LAM_MIN(LAM_MAX(2 * link->trouble.pause_us, FIRST_PAUSE_US), LONGEST_PAUSE_US);
}

void lam_tcp_break(struct lam_tcp_link *link, int cause)
{
    struct lam_tcp *tcp = link->tcp;
    struct lam_tcp_trouble *trouble = &link->trouble;
    bool was_open = lam_tcp_link_is_open(link);
    /* A firewall's refusal says nothing of a peer that was there before. */
    bool barred = cause == ECONNREFUSED && link->was_open && link->connection &&
                  lam_network_was_barred(link->connection->socket);
    lam_tcp_link_hang_up(link);
    if (was_open && lam_tcp_link_has_parted(link)) {
        lam_tcp_end_trouble(link);
        return;
    }
    if (cause == EBADMSG && !tcp->told_of_damage) {
        tcp->told_of_damage = true;
        tell(link, "sent data that was changed on its way, so it will be sent again");
    }
    if (was_open && is_timeout(cause))
        cause = ETIMEDOUT;
    int64_t now = lam_clock_us();
    if (trouble->since_us == 0)
        trouble->since_us = was_open && cause == ETIMEDOUT ? now - lam_tcp_silence_us(tcp) : now;
    if (was_open)
        trouble->peer_closed = cause == 0;
    trouble->cause = cause;
    if (cause != ECONNREFUSED || barred)
        trouble->refused_since_us = 0;
    else if (trouble->refused_since_us == 0)
        trouble->refused_since_us = now;
    if (cause == ECONNREFUSED && believes_refusal(link, now))
        lose_to_refusal(link);
    else if (cause == 0 && lam_tcp_link_is_in_job(link) && tcp->presence == LAM_PRESENT)
        plan_call(link, now + LAM_MAX(trouble->pause_us, CLOSED_PAUSE_US));
    else
        plan_call(link, now + trouble->pause_us);
}

/* Returns whether the link now knows where to call. It does not wait for a peer that has yet to
 * start MPI, since our other calls need us meanwhile. */
static bool look_up(struct lam_tcp_link *link)
{
    struct lam_tcp *tcp = link->tcp;
    struct lam_error why;
    long length = lam_tcp_link_is_in_job(link)
                      ? lam_transport_peek(&tcp->transport, link->endpoint->name, &link->address,
                                           sizeof link->address, &why)
                      : lam_error_set(&why, "its address was never given to this process");
    int64_t now = lam_clock_us();
    if (length < 0) {
        lam_tcp_abandon(link);
        lam_endpoint_lose(link->endpoint, true, &why);
    } else if (length == 0) {
        int64_t least_us = (int64_t)LOOK_UP_PAUSE_PER_RANK_US * tcp->transport.self->size;
        int64_t pause_us = (now - link->trouble.since_us) / LOOK_UP_WAIT_PER_PAUSE;
        tcp->look_up_us = now + LAM_MIN(LAM_MAX(pause_us, least_us), LONGEST_PAUSE_US);
        tcp->due_us = LAM_MIN(tcp->due_us, tcp->look_up_us);
    } else {
        link->has_listener = link->has_secret = true;
        link->trouble.since_us = now;
    }
    return length > 0;
}

static void call(struct lam_tcp_link *link)
{
    /* Then only the peer can call. Unless the network fell silent, it would do so at once. */
    if (link->uncallable)
        lam_tcp_break(link, link->trouble.cause == ETIMEDOUT ? ETIMEDOUT : ECONNREFUSED);
    else if (link->has_listener || look_up(link))
        lam_tcp_call(link);
}

void lam_tcp_wake(struct lam_tcp_link *link)
{
    link->trouble.since_us = lam_clock_us();
    call(link);
}

/* Asks for the acknowledgement of what has lain for a second, and breaks a connection that brings
 * none: bytes have vanished on their way, or a record's length was changed. Within a host
 * neither happens, and the peer is merely slow. */
static void check_progress(struct lam_tcp_link *link)
{
    bool moved = link->outbox.acknowledged != link->checked;
    link->checked = link->outbox.acknowledged;
    if (moved || !lam_tcp_link_is_owed(link) || link->peer_leaving)
        link->stalled_checks = 0;
    else if (link->asked <= link->outbox.acknowledged)
        lam_tcp_send_bare(link, LAM_TCP_ASKS);
    else if (lam_tcp_connection_leaves_host(link->connection) &&
             lam_tcp_connection_is_flushed(link->connection) &&
             ++link->stalled_checks >= LAM_SILENCE_S)
        lam_tcp_break(link, ETIMEDOUT);
}

/* A rank names one peer at a time, or a silent host would bring a line for each pair of ranks. */
static void name(struct lam_tcp_link *link, bool host_answers)
{
    if (link->tcp->named || (host_answers && !lam_tcp_link_is_owed(link)))
        return;
    link->tcp->named = link;
    if (host_answers)
        tell(link, "does not answer, though its host does. It may be stopped, or have MPI closed");
    else
        tell(link, "cannot be reached: %s. Trying for up to %d s (boot_patience)", cause_of(link),
             link->tcp->transport.self->patience_s);
}

static void check_trouble(struct lam_tcp_link *link, int64_t now)
{
    struct lam_tcp_connection *connection = link->connection;
    struct lam_tcp_trouble *trouble = &link->trouble;
    /* A connection that is about to be refused or broken proves nothing, so it must have lasted. */
    int64_t age_us = connection ? now - connection->made_us : 0;
    bool host_answers =
        age_us > lam_tcp_silence_us(link->tcp) / 5 && lam_tcp_connection_is_flushed(connection);
    if (lam_tcp_link_is_open(link) && link->peer_leaving) {
        lam_tcp_end_trouble(link); /* No acknowledgement is to be expected. */
        return;
    }
    if (host_answers)
        trouble->heard_us = now;
    if (now - LAM_MAX(trouble->since_us, trouble->heard_us) >= patience_us(link->tcp)) {
        lose_to_silence(link);
        return;
    }
    if (now - trouble->since_us >= NAMED_AFTER_US)
        name(link, host_answers);
    if (age_us > lam_tcp_silence_us(link->tcp) && connection->stage == LAM_TCP_AWAITS_ANSWER &&
        connection->their_bytes > 0)
        lam_tcp_break(link, ETIMEDOUT);
}

static void check_all(struct lam_tcp *tcp, int64_t now)
{
    int64_t late_us = now - tcp->next_check_us;
    int64_t stopped_us = late_us > LAM_MIN(STOPPED_US, patience_us(tcp) / 4) ? late_us : 0;
    tcp->next_check_us = now + CHECK_INTERVAL_US;
    LAM_LIST_EACH(link, &tcp->links, struct lam_tcp_link, member) {
        if (link->trouble.since_us && link->has_listener) {
            link->trouble.since_us = LAM_MIN(link->trouble.since_us + stopped_us, now);
            link->trouble.heard_us = LAM_MIN(link->trouble.heard_us + stopped_us, now);
            check_trouble(link, now);
        }
        if (lam_tcp_link_is_open(link))
            check_progress(link);
    }
    LAM_LIST_EACH(stranger, &tcp->strangers, struct lam_tcp_connection, member)
        if (now - stranger->made_us > lam_tcp_silence_us(tcp))
            lam_tcp_connection_close(stranger);
    lam_tcp_blocks_trim(&tcp->blocks);
}

void lam_tcp_tend(struct lam_tcp *tcp)
{
    int64_t now = lam_clock_us();
    if (now >= tcp->next_check_us)
        check_all(tcp, now);
    tcp->due_us = tcp->next_check_us;
    LAM_LIST_EACH(link, &tcp->links, struct lam_tcp_link, member) {
        if (link->connection || link->trouble.since_us == 0)
            continue;
        /* After one look-up has found nothing, those behind it wait too. */
        int64_t call_us = link->has_listener ? link->trouble.call_us : tcp->look_up_us;
        if (call_us <= now)
            call(link);
        else
            tcp->due_us = LAM_MIN(tcp->due_us, call_us);
    }
}
