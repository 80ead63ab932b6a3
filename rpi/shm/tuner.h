/* The copy tuner, which learns whether a direct copy or cells move a long message sooner.
 *
 * That depends on how quickly the pair of cores passes cache lines, and on whether the sender has
 * rewritten its buffer since the receiver last read it. It depends on the size, since a system call
 * has a price of its own and the caches have their limits. And it depends on the situation: cells
 * need the sender, who may be computing, and in an exchange each rank has two copies to make with
 * them.
 *
 * So a receiver keeps prices for each peer, size and situation. It times the way that it uses, from
 * the match to the last byte, and now and then the other way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For one peer, size and situation. */
struct lam_prices {
    float direct, cells; /* Nanoseconds for a byte; 0 until it is known. */
    uint64_t next_trial; /* A turn; see tuner.c. */
    uint64_t turn;       /* That of the last message, counted from 1. */
    uint16_t trial_distance;
    bool favours_direct, is_direct;
    bool in_batch;
    struct lam_prices *next_in_batch;
};

/* Sizes go by powers of two, from 128 KiB or less to more than 8 MiB. */
enum { LAM_PRICED_SIZES = 8 };

/* For one peer. All zero at first. */
struct lam_price_list {
    struct lam_priced_size {
        uint64_t messages;
        uint8_t exchange_lasts; /* For so many more messages. */
        struct lam_prices one_way, exchange;
    } sizes[LAM_PRICED_SIZES];
};

struct lam_choice {
    bool is_direct;
    struct lam_prices *prices; /* Those that the message's time is to revise, or NULL. */
};

/* Messages in cells overlap, so they are timed together, as a *batch* that lasts until none is on
 * its way. All zero at first. */
struct lam_tuner {
    uint64_t expected_bytes, missing_bytes;
    int64_t start_ns;
    struct lam_prices *batch; /* The kinds of message in it. */
};

#pragma GCC visibility push(hidden)

/* Chooses for the next message. In an `exchange` the receiver has long messages of its own on their
 * way. */
struct lam_choice lam_tuner_choose(struct lam_price_list *list, uint64_t bytes, bool exchange);

/* In these, `prices` are those of the choice. */
void lam_tuner_note_direct(struct lam_tuner *tuner, struct lam_prices *prices, uint64_t bytes,
                           int64_t ns);

/* Say that a message is left to cells, and, while `missing_bytes` is not 0, that some have come.
 * Only the last cell reads the clock. */
void lam_tuner_expect_cells(struct lam_tuner *tuner, struct lam_prices *prices, uint64_t bytes,
                            int64_t now_ns);
void lam_tuner_note_cell(struct lam_tuner *tuner, uint64_t bytes, int64_t (*clock_ns)(void));

#pragma GCC visibility pop
