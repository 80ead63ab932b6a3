/* Makes connections. Either side of a link may call the other, and a link has one connection at a
 * time: a genuine call that is newer than all before it replaces what there was.
 *
 * If both call at once, the call of the side with the lower name prevails. An answer says how often
 * its sender has called, so a call that was abandoned is known as stale when it arrives. */
#pragma once

#include "rpi/tcp/link.h"

/* Starts to listen, and fills in the instance's address. */
int lam_tcp_listen(struct lam_tcp *tcp, struct lam_error *error);

/* For a link that has no connection, and knows where its peer listens. */
void lam_tcp_call(struct lam_tcp_link *link);

void lam_tcp_accept(struct lam_tcp *tcp);

/* Goes on with a connection that is not open yet, and for which epoll has an event. */
void lam_tcp_greet(struct lam_tcp_connection *connection);
