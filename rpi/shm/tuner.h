/* The copy tuner, which learns whether the kernel's copy or cells move a long message sooner.
 *
 * That depends on the machine: cells take half the kernel's time where cores pass cache lines
 * quickly, and twice its time where they do not. They also need the sender, who may be computing.
 * So a receiver times the way that it uses, from the match to the last byte, and now and then the
 * other way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zero at first. */
struct lam_tuner {
    float kernel, cells; /* Nanoseconds for a byte; 0 until it is known. */
    uint64_t messages;
    bool by_kernel;
    /* Messages in cells overlap, so they are timed together, until none is on its way. */
    uint64_t expected_bytes, missing_bytes;
    int64_t start_ns;
};

#pragma GCC visibility push(hidden)

/* Chooses for the next message. */
bool lam_tuner_choose_kernel(struct lam_tuner *tuner);

void lam_tuner_note_kernel(struct lam_tuner *tuner, uint64_t bytes, int64_t ns);

/* Say that a message is left to cells, and, while `missing_bytes` is not 0, that some have come.
 * Only the last cell reads the clock. */
void lam_tuner_expect_cells(struct lam_tuner *tuner, uint64_t bytes, int64_t now_ns);
void lam_tuner_note_cell(struct lam_tuner *tuner, uint64_t bytes, int64_t (*clock_ns)(void));

#pragma GCC visibility pop
