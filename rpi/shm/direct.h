/* Long messages that the kernel copies straight from the sender's memory to the receiver's.
 *
 * That is one copy where cells take two, but a slower one with a cost for each page, so it pays
 * only among crowded ranks, and on some machines: see tuner.h. Where the kernel refuses, the
 * message goes in cells.
 *
 * The receiver reads the message piece by piece. A sender that is polling meanwhile takes pieces
 * too, and writes them, so that both cores work as they do with cells. */
#pragma once

#include "rpi/shm/segment.h"
#include "rpi/shm/tuner.h"

enum lam_direct_use { LAM_DIRECT_NEVER, LAM_DIRECT_IF_FASTER, LAM_DIRECT_ALWAYS };

struct lam_direct {
    bool allowed;
    bool forced;      /* Even a copy that would stall goes through the kernel. */
    bool tuned;       /* The tuner chooses for each message. */
    bool takes_help;  /* A sender may write into this process. */
    uint64_t process; /* The pid, and above it the id of its namespace. */
    uint64_t mark;    /* Random. Reading it proves that the pid is still this process's. */
    /* The tuner times the messages in cells too, so it must hear of each cell that is read while it
     * has `missing_bytes`. */
    struct lam_tuner tuner;
};

#pragma GCC visibility push(hidden)

/* `direct` must stay in place, since peers read its mark. */
void lam_direct_start(struct lam_direct *direct, enum lam_direct_use use, bool crowded);

/* Describes some of this rank's memory to a peer. */
void lam_direct_describe(const struct lam_direct *direct, const void *base,
                         struct lam_rpi_region *region);

/* Copies the start of a region to `to`, or returns false and leaves that to cells. With
 * `ask_help` the region's owner may take a share, which the two arrange through `copy`. */
bool lam_direct_read(struct lam_direct *direct, struct lam_shared_copy *copy,
                     const struct lam_rpi_region *region, void *to, uint64_t bytes, bool ask_help);

/* Writes one piece of a message that a peer is reading from this rank. Returns false if none is
 * left. */
bool lam_direct_help(struct lam_shared_copy *copy);

#pragma GCC visibility pop
