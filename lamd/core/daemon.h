/* What all parts of the daemon share, and the states of its life. lamd/lifecycle.c acts on each
 * change of state. docs/runtime.md gives the overview. */
#pragma once

#include "liblam/boot/config.h"

#include <event2/event.h>

enum lam_daemon_state {
    LAM_DAEMON_JOINING, /* It has yet to attach to its parent. */
    LAM_DAEMON_BOOTING, /* It serves, but halts if it loses its parent. */
    LAM_DAEMON_UP,
    LAM_DAEMON_DRAINING,         /* It takes no new job, and its ranks are having their grace. */
    LAM_DAEMON_HALTING_NODE,     /* It kills its jobs and ends. The others take it for lost. */
    LAM_DAEMON_HALTING_UNIVERSE, /* So do the others, and it waits for those beyond it. */
};

enum lam_daemon_event {
    LAM_DAEMON_ON_ATTACHED,
    LAM_DAEMON_ON_COMMIT, /* The whole boot has succeeded. */
    LAM_DAEMON_ON_PARENT_LOST,
    LAM_DAEMON_ON_SIGNAL,
    LAM_DAEMON_ON_HALT_NODE,
    LAM_DAEMON_ON_HALT_UNIVERSE,
};

struct lam_daemon {
    struct event_base *base;
    struct lam_boot_config config; /* How it was started. */
    struct lam_universe universe;  /* As it is now; see lamd/net/members.h. */
    char *session;
    pid_t starter_session; /* The POSIX session of the command that started it. */
    enum lam_daemon_state state;

    /* lamd/lifecycle.c sets these two. */
    void (*on_transition)(enum lam_daemon_state previous, const char *cause);
    struct event *review;
};

extern struct lam_daemon lamd;

/* Moves the daemon to its next state, and does what that state asks before it returns. If jobs end
 * for it, `cause` is what their mpiruns print. */
void lam_daemon_advance(enum lam_daemon_event event, const char *cause);

bool lam_daemon_is_halting(void);
bool lam_daemon_takes_jobs(void);

/* Has the daemon check, soon, whether it is due to halt or to exit. */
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
