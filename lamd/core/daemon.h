/* The daemon's life, and the state that all its parts share. docs/runtime.md gives the overview. */
#pragma once

#include "liblam/boot/config.h"

#include <event2/event.h>

struct lam_daemon {
    struct event_base *base;
    struct lam_boot_config order; /* How it was started. */
    struct lam_universe universe; /* As it is now; see lamd/net/members.h. */
    char *session;
    bool committed; /* The boot has succeeded, so the daemon may outlive its parent. */
    bool leaving;   /* A signal has told it to end, and its ranks are having their grace. */
    bool halting;
    bool halting_all; /* So does the whole universe. */
};

extern struct lam_daemon lamd;

/* Serves until halted. `owner` is the connection to whoever started the daemon, which
 * hears when it is ready. */
void lam_daemon_serve(int owner);

/* Ends this node's jobs, giving `reason` to their mpiruns, and then the daemon. With `whole` the
 * other daemons halt too, and this one waits for those beyond it. */
void lam_daemon_halt(bool whole, const char *reason);

/* The owner has left without releasing the daemon. */
void lam_daemon_orphan(void);

/* Has the daemon look, soon, whether it has anything left to live for. */
void lam_daemon_review(void);

/* Starts a timer anew. */
void lam_timer_start(struct event *timer, int delay_ms);

/* "n1 (oak)". */
struct lam_node_label {
    char text[LAM_HOST_BYTES + 16];
};
struct lam_node_label lam_node_label(int slot);

static inline struct lam_node *lam_node_self(void)
{
    return &lamd.universe.nodes[lamd.universe.self];
}
