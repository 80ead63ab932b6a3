/* Data that is copied straight from one rank's memory to another's: by a plain copy if the other's
 * lies in its shared heap (liblam/rank/heap.h), and otherwise by the kernel.
 *
 * That is one copy where cells take two, but the kernel's has a cost for each page, and either may
 * have to fetch each line from a distant cache. So for messages it pays only at times: see tuner.h.
 * For a put or a get it has the merit that the target need not poll. Where the kernel refuses, the
 * data goes in cells.
 *
 * The receiver, or the origin, copies piece by piece. If the other rank is polling meanwhile, it
 * takes pieces too, so that both cores work as they do with cells.
 *
 * A receiver learns where a message is from its offer. An origin *visits* its target, by the *door*
 * in the target's mailbox. That names the process as it is now, even after a restart. */
#pragma once

#include "rpi/shm/segment.h"
#include "rpi/shm/tuner.h"

enum lam_direct_use { LAM_DIRECT_NEVER, LAM_DIRECT_IF_FASTER, LAM_DIRECT_ALWAYS };

struct lam_direct {
    bool allowed; /* The kernel may be asked. */
    bool crowded;
    bool forced;       /* Even a copy that would stall goes through the kernel. */
    bool tuned;        /* The tuner chooses for each message. */
    bool takes_writes; /* Another rank may write into this process. */
    uint64_t process;  /* The pid, and above it the id of its namespace. */
    uint64_t mark;     /* Random. Reading it proves that the pid is still this process's. */
    /* The tuner times the messages in cells too, so it must hear of each cell that is read while it
     * has `missing_bytes`. */
    struct lam_tuner tuner;
};

/* What this rank knows of one peer. What it has to learn is zero at first. */
struct lam_direct_peer {
    bool is_earlier;                  /* Its rank is the lower one. */
    bool may_not_read, may_not_write; /* The kernel has refused, and is not asked again. */
    struct lam_price_list kernel_prices, mapped_prices;
};

#pragma GCC visibility push(hidden)

/* `direct` must stay in place, since peers read its mark. */
void lam_direct_start(struct lam_direct *direct, enum lam_direct_use use, bool crowded);

/* Describes some of this rank's memory to a peer. Returns whether the peer may be able to use that.
 */
bool lam_direct_describe(const struct lam_direct *direct, const void *base, uint64_t bytes,
                         struct lam_rpi_region *region);

/* Copies the start of a region to `to`, or returns false and leaves that to cells. The region's
 * owner may take a share, which the two arrange through `copy`; but not in an `exchange`, where it
 * has a read of its own to make. */
bool lam_direct_read(struct lam_direct *direct, struct lam_direct_peer *peer,
                     struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool exchange);

/* Moves one piece of a copy that a peer leads. Returns false if none is left. */
bool lam_direct_help(const struct lam_direct *direct, struct lam_shared_copy *copy);

void lam_direct_open_door(const struct lam_direct *direct, struct lam_door *door);

/* Returns once the last visitor has left. */
void lam_direct_close_door(struct lam_door *door);

/* Copies to or from the owner of a mailbox. Returns false if all or some of that is left to do. */
bool lam_direct_visit(struct lam_direct *direct, struct lam_direct_peer *peer,
                      struct lam_mailbox *mailbox, const struct lam_visit *visit);

#pragma GCC visibility pop
