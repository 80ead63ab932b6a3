/* The long protocol of a module that can read a peer's memory.
 *
 *     sender ── OFFER, with a region ───────────────▶ receiver
 *            ◀═ get(), once it is matched ═══════════
 *            ◀─ ACK, for no more bytes ──────────────
 *
 * If either side's data is scattered, or the module declines or fails, the ACK asks for DATA. */
#pragma once

#include "rpi/engine/protocol.h"

#pragma GCC visibility push(hidden)

/* Sends an OFFER, with a region if it can. Returns whether there was room. */
bool lam_pull_offer(struct lam_transfer *send);

/* Withdraws the region of a send, if it has one. */
void lam_pull_conceal(struct lam_peer *peer, uint32_t id);

/* Returns whether the module has begun to read. If so, lam_receive_accept() follows. */
bool lam_pull_start(struct lam_transfer *receive, const void *region);

/* Withdraws the regions for a peer that has failed, and ends the receives that read from it. */
void lam_pulls_fail(struct lam_peer *peer);

#pragma GCC visibility pop
