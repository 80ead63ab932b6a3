/* The table of the daemon's states, and small things that all its parts need. */
#include "lamd/core/daemon.h"

#include "lamd/core/log.h"
#include "lamd/core/states.h"
#include <stdio.h>

struct lam_daemon lamd;

// clang-format off
static const struct lam_state states[] = {
    [LAM_DAEMON_JOINING] = {"joining", {
        [LAM_DAEMON_ON_ATTACHED]      = LAM_DAEMON_BOOTING,
        [LAM_DAEMON_ON_PARENT_LOST]   = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_SIGNAL]        = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_NODE]     = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_UNIVERSE] = LAM_DAEMON_HALTING_UNIVERSE}},
    [LAM_DAEMON_BOOTING] = {"booting", {
        [LAM_DAEMON_ON_COMMIT]        = LAM_DAEMON_UP,
        [LAM_DAEMON_ON_PARENT_LOST]   = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_SIGNAL]        = LAM_DAEMON_DRAINING,
        [LAM_DAEMON_ON_HALT_NODE]     = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_UNIVERSE] = LAM_DAEMON_HALTING_UNIVERSE}},
    [LAM_DAEMON_UP] = {"up", {
        [LAM_DAEMON_ON_SIGNAL]        = LAM_DAEMON_DRAINING,
        [LAM_DAEMON_ON_HALT_NODE]     = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_UNIVERSE] = LAM_DAEMON_HALTING_UNIVERSE}},
    [LAM_DAEMON_DRAINING] = {"draining", {
        [LAM_DAEMON_ON_SIGNAL]        = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_NODE]     = LAM_DAEMON_HALTING_NODE,
        [LAM_DAEMON_ON_HALT_UNIVERSE] = LAM_DAEMON_HALTING_UNIVERSE}},
    [LAM_DAEMON_HALTING_NODE] = {.name = "halting"},
    [LAM_DAEMON_HALTING_UNIVERSE] = {.name = "halting with the universe"},
};
// clang-format on

void lam_daemon_advance(enum lam_daemon_event event, const char *cause)
{
    enum lam_daemon_state previous = lamd.state;
    lamd.state =
        lam_state_after(states, previous, event, (struct lam_log_subject){.name = "daemon"}, cause);
    if (lamd.state != previous)
        lamd.on_transition(previous, cause);
}

bool lam_daemon_is_halting(void)
{
    return lamd.state == LAM_DAEMON_HALTING_NODE || lamd.state == LAM_DAEMON_HALTING_UNIVERSE;
}

bool lam_daemon_takes_jobs(void)
{
    return lamd.state != LAM_DAEMON_DRAINING && !lam_daemon_is_halting();
}

void lam_daemon_review(void)
{
    event_active(lamd.review, EV_TIMEOUT, 0);
}

void lam_timer_start(struct event *timer, int delay_ms)
{
    event_add(timer, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000L});
}

struct lam_node_label lam_node_label(int slot)
{
    struct lam_node_label label;
    const struct lam_node *node = &lamd.universe.nodes[slot];
    snprintf(label.text, sizeof label.text, "n%d (%s)", node->id, node->host);
    return label;
}
