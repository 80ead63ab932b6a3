/* The sending direction of a link. */
#pragma once

#include "rpi/tcp/link.h"

/* These two are the operations of transport.h. */
long lam_tcp_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes);
long lam_tcp_lend(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const void *span, uint64_t bytes, bool awaited);

/* Sends a bare header, with these flags too. It needs no room. */
void lam_tcp_send_bare(struct lam_tcp_link *link, uint32_t flags);

/* Gives the acknowledgement that the peer has asked for: at once, or, where a reply is likely to
 * follow, with that or at the next poll. */
void lam_tcp_acknowledge_soon(struct lam_tcp_link *link);

/* Writes what the link holds, as far as its connection takes it. */
void lam_tcp_flush(struct lam_tcp_link *link);

/* When lam_tcp_copy_loans() will have something to do, or INT64_MAX. */
int64_t lam_tcp_loans_due_us(const struct lam_tcp *tcp);

/* For a poll that has nothing else to do: copies and returns the loans that a peer is slow to
 * acknowledge. Returns whether there were any. */
bool lam_tcp_copy_loans(struct lam_tcp *tcp);
