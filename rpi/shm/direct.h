/* Long messages that the kernel copies straight from the sender's memory to the receiver's.
 *
 * That is one copy where cells take two, but a slower one with a cost for each page, so it pays
 * only among crowded ranks, and on some machines: see prices.h.
 * Where the kernel refuses, the message goes in cells.
 *
 * The receiver reads the message piece by piece. A sender that is polling meanwhile takes pieces
 * too, and writes them, so that both cores work as they do with cells. */
#pragma once

#include "rpi/shm/segment.h"
#include "rpi/shm/tuner.h"

enum lam_direct_use { LAM_DIRECT_NEVER, LAM_DIRECT_IF_FASTER, LAM_DIRECT_ALWAYS };

#pragma GCC visibility push(hidden)

void lam_direct_start(enum lam_direct_use use, bool crowded);

bool lam_direct_allowed(void);

/* Describes some of this rank's memory to a peer. */
void lam_direct_describe(const void *base, struct lam_rpi_region *region);

/* Copies the start of a region to `to`, or returns false and leaves that to cells. With
 * `ask_help` the region's owner may take a share. */
bool lam_direct_read(struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool ask_help);

/* Whoever empties cells tells these, while they miss any bytes. */
extern struct lam_tuner lam_direct_tuner;

/* Does what is left of a peer's read from this rank. Returns whether there was anything. */
bool lam_direct_help(struct lam_shared_copy *copy);

#pragma GCC visibility pop
