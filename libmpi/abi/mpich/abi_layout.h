/* Handles and statuses in the MPICH ABI, for abi.h.
 *
 * Programs know only the predefined handles, which differ in their top six and low seven bits.
 * Those bits, folded together, lead to the id. The handle of any other object is its index. */
#pragma once

#include "api/definitions.h"
#include "liblam/util/memory.h"
#include "libmpi/abi/id.h"

#include <stdbool.h>

/* The limit is the lowest of the predefined handles, apart from MPI_FILE_NULL. */
enum { LAM_INDEX_LIMIT = 1 << 26 };

#define LAM_MPICH_FOLD(bits) ((bits) >> 26 << 7 | ((bits)&0x7f))

/* The id for each folded handle, and the handle for each id. Vacant entries are 0. */
extern const uint16_t lam_mpich_ids[LAM_MPICH_FOLD(UINT32_MAX) + 1]
    __attribute__((visibility("hidden")));
extern const uint32_t lam_mpich_handles[LAM_FIRST_INDEX] __attribute__((visibility("hidden")));

LAM_ALWAYS_INLINE uintptr_t lam_mpich_index(uint32_t bits)
{
    uintptr_t id = lam_mpich_ids[LAM_MPICH_FOLD(bits)];
    if (lam_mpich_handles[id] == bits)
        return id;
    /* A small number is garbage. It must lead to no object, yet keep its bits for the message. */
    return bits >= LAM_FIRST_INDEX ? bits : (uintptr_t)1 << 32 | bits;
}

static inline uint32_t lam_mpich_bits(uintptr_t index)
{
    return index < LAM_FIRST_INDEX ? lam_mpich_handles[index] : (uint32_t)index;
}

#define LAM_INDEX(handle) lam_mpich_index((uint32_t)(uintptr_t)(handle))
#define LAM_HANDLE_BITS(index) ((uintptr_t)lam_mpich_bits(index))

/* The first word is the low half of the size. The second is the high half, and then the flag. */
static inline int64_t lam_status_bytes(const MPI_Status *status)
{
    return (int64_t)(status->MPI_internal[1] >> 1) << 32 | status->MPI_internal[0];
}

static inline bool lam_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[1] & 1;
}

static inline void lam_status_store_hidden(MPI_Status *status, int64_t bytes, bool cancelled)
{
    status->MPI_internal[0] = (unsigned)bytes;
    status->MPI_internal[1] = (unsigned)(bytes >> 32) << 1 | cancelled;
}
