/* The long protocol of a transport that can read a peer's memory.
 *
 *     sender ── OFFER, with a region ───────────────▶ receiver
 *            ◀═ get(), once it is matched ═══════════
 *            ◀─ ACK, for no more bytes ──────────────
 *
 * If either side's data is scattered, or the transport declines or fails, the ACK asks for DATA.
 *
 * Between the devices of one node it is the same, with a `struct lam_device_region`. */
#pragma once

#include "rpi/engine/protocol.h"

#pragma GCC visibility push(hidden)

/* Sends an OFFER, with a region if it can. Returns whether there was room. */
bool lam_pull_offer(struct lam_transfer *send);

/* Withdraws the region of a send, if it has one. */
void lam_pull_conceal(struct lam_peer *peer, uint32_t id);

/* The most that comes with an OFFER. */
enum {
    LAM_OFFERED_BYTES = LAM_MAX(sizeof(struct lam_rpi_region), sizeof(struct lam_device_region))
};

/* Given the `count` bytes that came with an OFFER, returns whether reading has begun. If so, the
 * receive goes on when that ends. */
bool lam_pull_start(struct lam_transfer *receive, const void *region, size_t count);

/* Withdraws the regions for a peer or, with NULL, for all. */
void lam_pulls_conceal(struct lam_engine *engine, const struct lam_peer *peer);

/* Withdraws the regions for a peer that has failed, and ends the receives that read from it. */
void lam_pulls_fail(struct lam_peer *peer);

#pragma GCC visibility pop
