/* Learns whether a writer should fill cells past its cache, with non-temporal stores.
 *
 * Between cores that share a cache, that doubles the time. Between cores that share none, as on two
 * dies of an AMD EPYC, it halves it: main memory is nearer than the other core. A virtual machine
 * hides which is so, and may move its cores, so the pair measures.
 *
 * Now and then the writer makes a *probe*: two cells in a row, one in each way, which it times. The
 * reader adds the time that it takes to empty each, and casts a vote for the faster way. The writer
 * follows the sum of the votes, which it finds in the ring. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With less in a cell, the fence after the stores costs what they gain. */
enum { LAM_BYPASS_FEWEST_BYTES = 4 << 10 };

enum lam_probe_part { LAM_NO_PROBE, LAM_PROBE_BEGINS, LAM_PROBE_ENDS };

/* How a cell was filled. It travels in the cell's slot. */
struct lam_filling {
    bool bypasses;
    uint8_t probe; /* enum lam_probe_part */
    uint32_t ns;   /* In a probe. */
};

/* Each is for one peer, and all zero at first. */
struct lam_bypass_writer {
    int votes;
    unsigned cells; /* Since the last probe. */
    bool probing;
};

struct lam_bypass_reader {
    int votes;
    float first_price; /* Nanoseconds for a byte, in the cell that began the probe. */
};

#pragma GCC visibility push(hidden)

/* How to fill the next cell that holds LAM_BYPASS_FEWEST_BYTES or more. */
struct lam_filling lam_bypass_choose(struct lam_bypass_writer *writer);

/* Takes the time that it took to empty a cell of a probe. */
void lam_bypass_note(struct lam_bypass_reader *reader, struct lam_filling filling, uint32_t bytes,
                     int64_t ns);

#pragma GCC visibility pop
