/* A call site, in a form that outlives its process. libmpi/observer/site.h makes one, and
 * tools/common/inspect/symbolizer.h reads it. All others use only `call`, `rank`, `node` and `key`.
 */
#pragma once

#include "liblam/protocol/record.h"

struct lam_site {
    char call[LAM_RECORD_NAME];
    int32_t rank, node;
    uint64_t key;    /* A hash of the call and its place, which is the same in every rank. */
    uint64_t offset; /* Of the return address, in the file's own addresses. */
    char path[456];  /* Empty if the place is not known. */
};
