/* Dials absent neighbours, and decides when they are silent and when they are lost. */
#include "lamd/net/absence.h"

#include "liblam/protocol/patience.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/net/dial.h"
#include "lamd/net/members.h"
#include "lamd/net/silence.h"
#include <stdlib.h>

enum {
    FIRST_PAUSE_MS = 10, /* Between two dials. It doubles. */
    LONGEST_PAUSE_MS = 320,
    REFUSALS_MS = 500,  /* What has reset a link may refuse new ones for a moment too. */
    LAST_TRY_MS = 1500, /* For a dial to succeed, before the user is told. */
    ADOPTION_MS = 4000, /* The least time for a new neighbour. A dial times out sooner. */
    LOOK_MS = 1000, /* Between two looks at the deadline. If one is this late, we were stopped. */
    CUT_OFF_PARENTS = 3, /* So many silent parents in a row mean that the fault is ours. */
};

struct absence {
    struct lam_list link;
    int slot;
    char *why;          /* Its link broke. NULL if it never had one. */
    bool hung_up;       /* The link was closed, as by a process that ends. */
    bool named;         /* As silent. */
    int64_t since_ms;   /* When it, or the node whose place it takes, was last heard from. */
    int64_t refused_ms; /* The first of an unbroken series of refusals, or 0. */
    int64_t deadline_ms, look_ms;
    int pause_ms;
    struct lam_dial *dial; /* NULL in a pause, and while a welcomed link is attaching. */
    struct event *pause, *naming, *look;
};

static struct lam_list absences = {&absences, &absences};
static void (*on_welcomed)(int slot, struct lam_link *link);
static int silent_parents;
static int messengers; /* Dials that carry a halt. */

void lam_absences_start(void (*welcomed)(int slot, struct lam_link *link))
{
    on_welcomed = welcomed;
}

static struct absence *find(int slot)
{
    LAM_LIST_EACH(absence, &absences, struct absence, link)
        if (absence->slot == slot)
            return absence;
    return NULL;
}

static bool is_parent(const struct absence *absence)
{
    return absence->slot < lamd.universe.self;
}

static void destroy(struct absence *absence)
{
    if (absence->dial)
        lam_dial_cancel(absence->dial);
    event_free(absence->pause);
    event_free(absence->naming);
    event_free(absence->look);
    lam_list_remove(&absence->link);
    free(absence->why);
    free(absence);
    lam_daemon_review();
}

/* The loss leads to lam_absences_review(), except in a halt. */
static void lose(struct absence *absence, const char *cause)
{
    int slot = absence->slot;
    lam_members_lose(slot, cause);
    if ((absence = find(slot)))
        destroy(absence);
}

static void lose_dead(struct absence *absence)
{
    lose(absence, absence->why
                      ? "its daemon closed the link without notice, as when it is killed or crashes"
                      : "its neighbour was lost, and its own daemon was found dead");
}

static void halt_cut_off(struct absence *absence)
{
    destroy(absence);
    lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE,
                       "this node was cut off from the rest of the universe");
}

static void give_up(struct absence *absence)
{
    if (absence->hung_up) {
        lose_dead(absence);
    } else if (is_parent(absence) && ++silent_parents > CUT_OFF_PARENTS) {
        halt_cut_off(absence);
    } else {
        struct lam_error cause;
        if (absence->why)
            lam_error_set(&cause, "the link to its host failed: %s. It was not made again",
                          absence->why);
        else
            lam_error_set(&cause, "its neighbour was lost, and no link to the next was made");
        lam_error_append(&cause, " within boot_patience, %d s", lamd.universe.patience_s);
        lose(absence, cause.text);
    }
}

static void set_deadline(struct absence *absence, int64_t deadline_ms)
{
    int64_t now_ms = lam_clock_ms();
    int pause_ms = (int)LAM_MIN(LAM_MAX(deadline_ms - now_ms, 0), LOOK_MS);
    absence->deadline_ms = deadline_ms;
    absence->look_ms = now_ms + pause_ms;
    lam_timer_start(absence->look, pause_ms);
}

/* A neighbour is not to blame for the time that this daemon was stopped, as in a suspended job. */
static void look(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct absence *absence = context;
    int64_t now_ms = lam_clock_ms(), late_ms = now_ms - absence->look_ms;
    if (late_ms >= LOOK_MS) {
        absence->since_ms += late_ms;
        absence->deadline_ms += late_ms + LOOK_MS;
    }
    if (now_ms < absence->deadline_ms)
        set_deadline(absence, absence->deadline_ms);
    else
        give_up(absence);
}

static bool is_dead(struct absence *absence, bool refused)
{
    if (!refused || !absence->refused_ms)
        absence->refused_ms = refused ? lam_clock_ms() : 0;
    return refused && (absence->hung_up || !absence->why || lam_daemon_is_halting() ||
                       lam_clock_ms() - absence->refused_ms >= REFUSALS_MS);
}

static void pause_dialling(struct absence *absence)
{
    lam_timer_start(absence->pause, absence->pause_ms);
    absence->pause_ms = LAM_MIN(2 * absence->pause_ms, LONGEST_PAUSE_MS);
}

static void on_dialled(void *context, struct lam_link *link, enum lam_dial_failure failure,
                       const char *why)
{
    (void)why;
    struct absence *absence = context;
    absence->dial = NULL;
    if (is_dead(absence, !link && failure == LAM_DIAL_CLOSED)) {
        lose_dead(absence);
    } else if (link && is_parent(absence)) {
        on_welcomed(absence->slot, link);
    } else if (link) {
        lam_link_destroy(link);
        pause_dialling(absence);
    } else if (failure != LAM_DIAL_REJECTED) {
        pause_dialling(absence);
    } else if (is_parent(absence)) {
        halt_cut_off(absence);
    } else {
        lose(absence, "the link to its host failed, and its daemon would not have another");
    }
}

static void dial(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct absence *absence = context;
    enum lam_knock purpose = is_parent(absence) ? LAM_KNOCK_ATTACH : LAM_KNOCK_PROBE;
    absence->dial = lam_dial(absence->slot, NULL, purpose, on_dialled, absence);
}

static void on_delivered(void *context, struct lam_link *link, enum lam_dial_failure failure,
                         const char *why)
{
    (void)context, (void)failure, (void)why;
    if (link)
        lam_link_destroy(link);
    messengers--;
}

static bool are_neighbours(int one, int other)
{
    return lamd.universe.nodes[other].state == LAM_NODE_UP &&
           lam_universe_parent(&lamd.universe, LAM_MAX(one, other)) == LAM_MIN(one, other);
}

static void pass_over(struct absence *absence)
{
    for (int slot = 0; slot < lamd.universe.count; slot++)
        if (slot != lamd.universe.self && are_neighbours(absence->slot, slot)) {
            messengers++;
            lam_dial(slot, NULL, LAM_KNOCK_HALT, on_delivered, NULL);
        }
    destroy(absence);
}

static void name(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct absence *absence = context;
    absence->named = true;
    lam_silence_announce(absence->slot, true);
    if (lamd.state == LAM_DAEMON_HALTING_UNIVERSE)
        pass_over(absence);
}

/* The time until the absence has lasted `span_s`. */
static int64_t left_ms(const struct absence *absence, int span_s)
{
    return absence->since_ms + 1000 * (int64_t)span_s - lam_clock_ms();
}

static struct absence *create(int slot, int64_t since_ms, int least_ms)
{
    struct absence *absence = lam_allocate(1, sizeof *absence);
    *absence = (struct absence){.slot = slot, .since_ms = since_ms, .pause_ms = FIRST_PAUSE_MS};
    absence->pause = evtimer_new(lamd.base, dial, absence);
    absence->naming = evtimer_new(lamd.base, name, absence);
    absence->look = evtimer_new(lamd.base, look, absence);
    lam_timer_start(absence->pause, 0);
    lam_timer_start(absence->naming, (int)LAM_MAX(left_ms(absence, LAM_SILENCE_S), LAST_TRY_MS));
    set_deadline(absence,
                 lam_clock_ms() + LAM_MAX(left_ms(absence, lamd.universe.patience_s), least_ms));
    lam_list_append(&absences, &absence->link);
    return absence;
}

void lam_absence_begin(int slot, const struct lam_link *link, const char *why)
{
    struct absence *absence = find(slot);
    if (absence) {
        pause_dialling(absence);
        return;
    }
    /* In a halt every link closes in the end. */
    if (lam_daemon_is_halting() && lam_link_was_hung_up(link))
        return;
    absence = create(slot, lam_clock_ms() - lam_link_silent_ms(link), 0);
    absence->why = lam_text_copy(why);
    absence->hung_up = lam_link_was_hung_up(link);
    /* A firewall may keep us from finding that its port is closed. */
    if (absence->hung_up)
        set_deadline(absence, lam_clock_ms() + ADOPTION_MS);
}

bool lam_absence_end(int slot)
{
    struct absence *absence = find(slot);
    if (!absence)
        return false;
    if (absence->why) {
        char *subject = lam_format("link to %s", lam_node_label(slot).text);
        lam_log((struct lam_log_subject){.name = subject}, "made again: it had failed: %s",
                absence->why);
        free(subject);
    }
    if (absence->named)
        lam_silence_announce(slot, false);
    if (is_parent(absence))
        silent_parents = 0;
    destroy(absence);
    return true;
}

void lam_absences_review(void)
{
    /* Those who take a silent node's place have been out of reach for as long. */
    int64_t since_ms = lam_clock_ms();
    LAM_LIST_EACH(absence, &absences, struct absence, link)
        if (lamd.universe.nodes[absence->slot].state == LAM_NODE_DOWN) {
            since_ms = LAM_MIN(since_ms, absence->since_ms);
            destroy(absence);
        }
    for (int slot = 0; slot < lamd.universe.count && !lam_daemon_is_halting(); slot++)
        if (are_neighbours(lamd.universe.self, slot) && !lam_neighbour_link(slot) && !find(slot))
            create(slot, since_ms, ADOPTION_MS);
}

void lam_absences_remind(void)
{
    LAM_LIST_EACH(absence, &absences, struct absence, link)
        if (absence->named && !evtimer_pending(absence->naming, NULL))
            lam_timer_start(absence->naming, ADOPTION_MS);
}

void lam_absences_halt(void)
{
    LAM_LIST_EACH(absence, &absences, struct absence, link)
        if (absence->named)
            pass_over(absence);
}

bool lam_absences_settled(void)
{
    return lam_list_empty(&absences) && messengers == 0;
}
