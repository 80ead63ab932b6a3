/* The receiving direction of a link. */
#pragma once

#include "rpi/tcp/link.h"

/* Delivers what has arrived on an open link, and answers what the peer has asked. Returns false if
 * the connection is over. Then errno is the cause: 0 for an orderly end, and EBADMSG for a record
 * that does not open. */
bool lam_tcp_read(struct lam_tcp_link *link);
