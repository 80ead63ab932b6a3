/* Handles and statuses in the standard ABI, for abi.h. A handle is its object's index. */
#pragma once

#include "api/definitions.h"

#include <stdbool.h>
#include <string.h>

/* Every handle is also a positive int, for Fortran and MPI_Comm_toint(). */
enum { LAM_INDEX_LIMIT = 1 << 30 };

#define LAM_INDEX(handle) ((uintptr_t)(handle))
#define LAM_HANDLE_BITS(index) ((uintptr_t)(index))

static inline int64_t lam_status_bytes(const MPI_Status *status)
{
    int64_t bytes;
    memcpy(&bytes, &status->MPI_internal[1], sizeof bytes);
    return bytes;
}

static inline bool lam_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[0] != 0;
}

static inline void lam_status_store_hidden(MPI_Status *status, int64_t bytes, bool cancelled)
{
    status->MPI_internal[0] = cancelled;
    memcpy(&status->MPI_internal[1], &bytes, sizeof bytes);
}
