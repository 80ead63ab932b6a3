/* When a link gets a new connection, and when its peer is given up.
 *
 * A link is in trouble from the moment that it needs a connection until the peer acknowledges
 * something on one, or nothing is owed. Meanwhile it calls again and again, with growing pauses.
 *
 *   The peer's host is silent       The user is told. After boot_patience the peer is given up.
 *                                   So it is if a firewall bars the way to a peer that was there.
 *   The host refuses the call       The peer has ended, or a firewall poses as it. Where our
 *                                   daemons would report a death, it counts as silence. Elsewhere
 *                                   the peer is given up within a second.
 *   The host takes the call, but    The peer is stopped, or has MPI closed. The user is told, and
 *   the peer does not answer        the peer is waited for.
 *
 * The kernel breaks a connection on which the other host falls silent. A check each second breaks
 * one on which that host takes our bytes but the peer never acknowledges them. */
#pragma once

#include "rpi/tcp/link.h"

/* How long a connection may be silent before it is replaced. */
int64_t lam_tcp_silence_us(const struct lam_tcp *tcp);

/* Whether our daemons would tell of the peer's death, or of its host's. */
bool lam_tcp_is_watched(const struct lam_tcp_link *link);

/* Starts to connect an idle link. */
void lam_tcp_wake(struct lam_tcp_link *link);

/* Ends the link's connection or call, and plans the next. `cause` is an errno, or 0 if the peer has
 * closed it. */
void lam_tcp_break(struct lam_tcp_link *link, int cause);

void lam_tcp_end_trouble(struct lam_tcp_link *link);

/* Ends the link for good, and drops what it keeps. It does not tell the engine. */
void lam_tcp_abandon(struct lam_tcp_link *link);

/* Makes the calls and checks that are due. The instance's `due_us` says when to come back. */
void lam_tcp_tend(struct lam_tcp *tcp);
