/* Handles and statuses in Open MPI's ABI, for abi.h.
 *
 * A predefined handle is the address of an exported object. An executable has its own copies of
 * those that it names, so only the loader knows the addresses, and a hash table leads from each to
 * its id. Nothing is read through a handle, since it may be garbage.
 *
 * The handle of any other object is its index with a bit set that no address has. */
#pragma once

#include "api/definitions.h"
#include "liblam/util/memory.h"
#include "libmpi/abi/id.h"

#include <stdbool.h>
#include <string.h>

/* Every index is also a positive int, for Fortran. */
enum { LAM_INDEX_LIMIT = 1 << 30 };

#define LAM_OPENMPI_INDEX_MARK ((uintptr_t)1 << 52)

/* A handle whose slot is taken has the next vacant one. The spare slots keep that from wrapping. */
enum {
    LAM_OPENMPI_HASH_BITS = 11,
    LAM_OPENMPI_SPARE_SLOTS = 128,
    LAM_OPENMPI_SLOTS = (1 << LAM_OPENMPI_HASH_BITS) + LAM_OPENMPI_SPARE_SLOTS,
};

/* Vacant entries are 0. */
extern struct lam_openmpi_predefined {
    uintptr_t handle_in_slot[LAM_OPENMPI_SLOTS];
    uint16_t id_in_slot[LAM_OPENMPI_SLOTS];
    uintptr_t handle_of_id[LAM_FIRST_INDEX];
} lam_openmpi_predefined __attribute__((visibility("hidden")));

/* The objects lie at multiples of 256 bytes from each other, which this spreads evenly: the factor
 * is 2^24 over the golden ratio. */
static inline uintptr_t lam_openmpi_hash(uintptr_t handle)
{
    return (uint32_t)handle * UINT32_C(0x9e3779) >> (32 - LAM_OPENMPI_HASH_BITS);
}

LAM_ALWAYS_INLINE uintptr_t lam_openmpi_index(uintptr_t handle)
{
    uintptr_t slot = lam_openmpi_hash(handle);
    while (LAM_UNLIKELY(lam_openmpi_predefined.handle_in_slot[slot] != handle))
        if (!lam_openmpi_predefined.handle_in_slot[slot++])
            return handle ^ LAM_OPENMPI_INDEX_MARK;
    return lam_openmpi_predefined.id_in_slot[slot];
}

static inline uintptr_t lam_openmpi_bits(uintptr_t index)
{
    return index < LAM_FIRST_INDEX ? lam_openmpi_predefined.handle_of_id[index]
                                   : index ^ LAM_OPENMPI_INDEX_MARK;
}

/* No request or window is predefined, so their fast paths skip the table. */
#define LAM_INDEX(handle)                               \
    (_Generic((handle), MPI_Request                     \
              : true, MPI_Win                           \
              : true, default                           \
              : false)                                  \
         ? (uintptr_t)(handle) ^ LAM_OPENMPI_INDEX_MARK \
         : lam_openmpi_index((uintptr_t)(handle)))
#define LAM_HANDLE_BITS(index) lam_openmpi_bits(index)

/* The resource for each OMPI_COMM_TYPE_ constant from 1, which is HWTHREAD, to CLUSTER. */
#define LAM_ABI_SPLIT_RESOURCES                                                                    \
    NULL, "PU", "Core", "Core", "L2Cache", "L3Cache", "Package", "NUMANode", "Machine", "Machine", \
        "Machine", "Machine"

/* Open MPI gathers, scatters and scans within one buffer, and programs rely on that. */
#define LAM_ABI_TAKES_ALIASES 1

/* A status from Fortran has only the alignment of an int. */
static inline int64_t lam_status_bytes(const MPI_Status *status)
{
    int64_t bytes;
    memcpy(&bytes, (const char *)status + offsetof(MPI_Status, MPI_internal_bytes), sizeof bytes);
    return bytes;
}

static inline bool lam_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal_cancelled != 0;
}

static inline void lam_status_store_hidden(MPI_Status *status, int64_t bytes, bool cancelled)
{
    status->MPI_internal_cancelled = cancelled;
    memcpy((char *)status + offsetof(MPI_Status, MPI_internal_bytes), &bytes, sizeof bytes);
}
