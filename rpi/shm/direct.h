/* Long messages that the kernel copies straight from the sender's memory to the receiver's.
 *
 * That is one copy where cells take two, but a slower one, and which wins depends on the processor,
 * the kernel, the size and the caches. So a receiver times both ways for each size, takes the
 * cheaper, and now and then tries the other. Where the kernel refuses, it keeps to cells.
 *
 * The receiver reads the message piece by piece. A sender that is polling meanwhile takes pieces
 * too, and writes them, so that both cores work as they do with cells. */
#ifndef LAM_DIRECT_H
#define LAM_DIRECT_H

#include "rpi/shm/segment.h"

enum lam_direct_use { LAM_DIRECT_NEVER, LAM_DIRECT_IF_FASTER, LAM_DIRECT_ALWAYS };

#pragma GCC visibility push(hidden)

void lam_direct_start(enum lam_direct_use use, bool crowded);

/* Describes some of this rank's memory to a peer. Returns false if no peer is to use it. */
bool lam_direct_describe(const void *base, struct lam_rpi_region *region);

/* Copies the start of a region to `to`, or returns false and leaves that to cells. */
bool lam_direct_read(struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes);

/* Does what is left of a peer's read from this rank. Returns whether there was anything. */
bool lam_direct_help(struct lam_shared_copy *copy);

/* Says how long it took to empty a cell that held `bytes` of a message of `length`. */
void lam_direct_note_cell(uint64_t length, uint64_t bytes, int64_t took_ns);

#pragma GCC visibility pop

#endif
