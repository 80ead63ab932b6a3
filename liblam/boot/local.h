/* Starting and ending the daemon of this machine. */
#pragma once

#include "liblam/boot/config.h"

/* A connection to a daemon, and what is needed to see it gone. */
struct lam_local {
    struct lam_channel channel;
    char *session;
    pid_t supervisor; /* Our child, if we started the daemon; otherwise 0. */
};

/* Starts the daemon for `config->universe.self`, and waits until it has joined its parent. Until
 * LAM_RELEASE the daemon lives only as long as the connection. */
int lam_local_start(struct lam_local *local, const struct lam_boot_config *config,
                    struct lam_error *error);

/* Connects to the daemon of a session. Returns 1, or 0 if none lives there, having removed what a
 * dead one left. A stopped daemon is an error. */
int lam_local_open(struct lam_local *local, const char *session, struct lam_error *error);

void lam_local_close(struct lam_local *local);

/* Halts the whole universe or this node alone, and closes. With `wait`, returns only when the
 * daemon, its ranks and its files are gone. Halting a daemon that has died is no error. */
int lam_local_halt(struct lam_local *local, bool whole, bool wait, struct lam_error *error);

/* Ends a session's daemon without its help, and removes what it leaves. */
int lam_local_wipe(const char *session, struct lam_error *error);

/* Makes way for a new universe: halts the booted universe of this session if it is idle, and fails
 * with a list of its jobs if it is not. */
int lam_local_make_way(const struct lam_universe *universe, struct lam_error *error);
