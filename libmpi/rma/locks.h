/* The two locks on one rank's part of a window. They start as zeros, and work in shared memory. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The lock of MPI_Win_lock serves in the order of asking, but see overtaking.h. Both of its
 * counters count exclusive locks in their low half and shared ones in their high half. A ticket is
 * the count of those who asked earlier. An exclusive lock waits for all of them to be done, and a
 * shared one for the exclusive ones. */
struct lam_locks {
    _Alignas(128) _Atomic uint64_t asked, done;
    atomic_int waiters;               /* Ranks that may be asleep. */
    _Atomic int64_t stalled_since_us; /* Or 0; see overtaking.h. */
    /* Held for an instant around each accumulate: 0, or one more than the holder's rank. */
    _Alignas(128) atomic_int updater;
};

struct lam_ticket {
    uint64_t earlier;
    bool exclusive;
};

static inline uint64_t lam_ticket_step(bool exclusive)
{
    return exclusive ? 1 : UINT64_C(1) << 32;
}

static inline struct lam_ticket lam_ticket_draw(struct lam_locks *locks, bool exclusive)
{
    return (struct lam_ticket){atomic_fetch_add(&locks->asked, lam_ticket_step(exclusive)),
                               exclusive};
}

static inline bool lam_ticket_is_up(struct lam_locks *locks, struct lam_ticket ticket)
{
    /* Pairs with lam_ticket_return(): the new holder sees what the earlier ones did. */
    uint64_t done = atomic_load(&locks->done);
    if (ticket.exclusive)
        return done == ticket.earlier;
    /* Later exclusive tickets may have given way since this one's turn came. */
    return (int32_t)(done - ticket.earlier) >= 0;
}

static inline void lam_ticket_return(struct lam_locks *locks, bool exclusive)
{
    atomic_fetch_add(&locks->done, lam_ticket_step(exclusive));
}

/* For a ticket that is not up: whether it is exclusive, waits only for shared ones, and has shared
 * ones behind it. */
static inline bool lam_ticket_is_stalled(struct lam_locks *locks, struct lam_ticket ticket)
{
    return ticket.exclusive && (uint32_t)atomic_load(&locks->done) == (uint32_t)ticket.earlier &&
           atomic_load(&locks->asked) >> 32 != ticket.earlier >> 32;
}

/* Swaps a stalled ticket for one at the back. Exclusive tickets are still returned in order. */
static inline void lam_ticket_give_way(struct lam_locks *locks, struct lam_ticket *ticket)
{
    *ticket = lam_ticket_draw(locks, true);
    lam_ticket_return(locks, true);
}

static inline bool lam_updater_try(struct lam_locks *locks, int rank)
{
    int vacant = 0;
    return atomic_compare_exchange_strong(&locks->updater, &vacant, rank + 1);
}

static inline void lam_updater_leave(struct lam_locks *locks)
{
    /* Pairs with the exchange in lam_updater_try(). */
    atomic_store_explicit(&locks->updater, 0, memory_order_release);
}
