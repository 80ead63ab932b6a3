/* Type signatures: the sequence of basic types in some data, whatever its layout. */
#pragma once

#include "libmpi/datatype/type.h"

/* A hash of the signature of the first `bytes` of any number of items. It is the same in every
 * process. It is 0 for MPI_BYTE, MPI_PACKED and no data at all, which match anything. */
uint64_t lam_signature_hash(const struct lam_type *type, int64_t bytes);

static inline bool lam_signatures_differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

/* Some data, as it is described to another rank. */
struct lam_amount {
    int64_t bytes;
    uint64_t signature;
    int64_t basic; /* As in its datatype. */
};

struct lam_amount lam_amount_of(const struct lam_type *type, int64_t bytes);

static inline bool lam_amounts_differ(struct lam_amount a, struct lam_amount b)
{
    return a.bytes != b.bytes || lam_signatures_differ(a.signature, b.signature);
}

struct lam_amount_words {
    char text[64]; /* "25 MPI_INT" */
};

struct lam_amount_words lam_amount_words(struct lam_amount amount);
