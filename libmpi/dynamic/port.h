/* Ports. A port's name holds its owner's address, secret included, and a number of its own, so a
 * client needs no daemon to reach it.
 *
 *     client                                      server
 *       request: address, port, bridge id  -->    queues it at the port, until an accept
 *                                          <--    admitted, or no such port
 *       stays, or has given up             -->    if it has given up, takes the next request
 *
 * Only the request goes to the server's listener, a receive in a context that all processes know.
 * The rest crosses the bridge that the request names. */
#pragma once

#include "liblam/rank/dynamic.h"
#include "libmpi/constructors/inter.h"

/* Makes this process reachable by other jobs, and says how. */
int lam_port_own_address(struct lam_rpi_address *contact);

/* `name` has room for LAM_PORT_BYTES. */
int lam_port_open(char *name);

/* Turns away the clients that are waiting. */
int lam_port_close(const char *name);

/* Both wait for the other side, and then make the bridge to it. With `seconds` 0 they wait for as
 * long as it takes, or until a death or a revocation ends the collectives of `comm`, which
 * may be NULL. An accept also fails if the `expected` process dies, unless that is LAM_ANY. */
int lam_port_accept(const char *name, long seconds, int expected, const struct lam_comm *comm,
                    struct lam_bridge *bridge);
int lam_port_connect(const char *name, long seconds, const struct lam_comm *comm,
                     struct lam_bridge *bridge);
