/* Notices a peer that has fallen silent, or a packet that was lost: a provider need report neither.
 *
 * About once a second, a rank sends PING to each peer that has not confirmed all its packets, or
 * from which it is reading. The peer's PONG says how many packets it has taken. The library's
 * helper thread polls as often, so a rank answers while it computes. A link at rest carries
 * nothing: what a rank waits to receive is watched by its sender. */
#pragma once

#include "rpi/ofi/peer.h"

#include <time.h>

/* The clock is read at every poll, so it is the cheap one. */
static inline int64_t lam_ofi_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline bool lam_ofi_watch_is_due(const struct lam_ofi *ofi)
{
    enum { INTERVAL_MS = 900 };
    return lam_ofi_clock_ms() - ofi->watch.looked_ms >= INTERVAL_MS;
}

/* Probes the peers that owe something, names a silent one, and in the end gives it up. */
void lam_ofi_watch(struct lam_ofi *ofi);

/* Notes that the link to a peer has done its work. */
void lam_ofi_hear(struct lam_ofi *ofi, struct ofi_peer *peer);
