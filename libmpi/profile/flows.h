/* The data that a collective carries from this rank to others. It follows from the arguments alone,
 * so it is the same whether an algorithm sends messages, relays them or uses shared memory. */
#pragma once

#include "libmpi/coll/collective.h"

struct lam_collective_flows {
    uint64_t to_each; /* Bytes for every other member of comm->remote. */
    struct lam_collective_flow {
        int process;
        uint64_t bytes;
    } * items; /* And for single ones. The caller frees these. */
    size_t count;
};

struct lam_collective_flows lam_collective_flows(const struct lam_collective *call);

/* The size of the call, as a message has one: that of one block, or the mean of unequal ones. */
uint64_t lam_collective_block_bytes(const struct lam_collective *call);
