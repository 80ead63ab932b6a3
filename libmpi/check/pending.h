/* The memory that an operation uses, and that others must leave alone while it is pending. */
#pragma once

#include "libmpi/check/suspicion.h"
#include "libmpi/datatype/shown.h"

/* It starts zeroed, apart from the site. */
struct lam_call_footprint {
    lam_site_id site;
    struct lam_shown_buffer *buffers; /* It holds their datatypes. */
    size_t count;
    size_t claimed; /* So many of the buffers are in use. */
    struct lam_pending_span *spans;
    bool receives; /* What it only writes is the room for a message. */
    struct lam_suspicions suspicions;
};

void lam_footprint_add(struct lam_call_footprint *footprint, const struct lam_shown_buffer *buffer);

/* Marks all its buffers as in use. It reports memory that is so already, unless both only read. */
void lam_footprint_claim(struct lam_call_footprint *footprint);
void lam_footprint_release(struct lam_call_footprint *footprint);

/* Leaves it with no buffers. */
void lam_footprint_clear(struct lam_call_footprint *footprint);

/* Whether both ends of a buffer are still in the address space, and none of it is in GPU memory. */
bool lam_buffer_is_mapped(struct lam_buffer buffer);

/* It is 0 if the buffer is not mapped. */
uint64_t lam_buffer_checksum(struct lam_buffer buffer);
