/* Whether the kernel's copy or cells move a long message sooner.
 *
 * That depends on the machine: cells take half the kernel's time where cores pass cache lines
 * quickly, and twice its time where they do not. So a receiver times the way that it uses, and now
 * and then the other. */
#ifndef LAM_PRICES_H
#define LAM_PRICES_H

#include <stdbool.h>
#include <stdint.h>

struct lam_price {
    float ns_per_byte; /* 0 until it is known. */
    uint64_t bytes;    /* Copied since the last choice, in `ns`. */
    int64_t ns;
};

/* All zero at first. */
struct lam_prices {
    struct lam_price kernel, cells;
    uint64_t messages;
    bool by_kernel;
};

#pragma GCC visibility push(hidden)

/* Says how long the receiver's own copy of some bytes took. */
static inline void lam_price_note(struct lam_price *price, uint64_t bytes, int64_t ns)
{
    price->bytes += bytes;
    price->ns += ns;
}

/* Chooses for the next message. */
bool lam_prices_choose_kernel(struct lam_prices *prices);

#pragma GCC visibility pop

#endif
