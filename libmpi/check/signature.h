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
