/* The only code that knows how the ABI lays out a handle or a status. The rest of the library uses
 * the MPI_ constants by name, assumes nothing of their values, and puts none on the wire. */
#ifndef LAM_ABI_H
#define LAM_ABI_H

#include "api/definitions.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* In the standard ABI a handle is its object's index, and the predefined ones are below this. */
enum { LAM_FIRST_INDEX = 4096 };

#define LAM_INDEX(handle) ((uintptr_t)(handle))
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define LAM_HANDLE_AT(Handle, index) ((Handle)(uintptr_t)(index))

static inline int64_t lam_status_bytes(const MPI_Status *status)
{
    int64_t bytes;
    memcpy(&bytes, &status->MPI_internal[1], sizeof bytes);
    return bytes;
}

static inline void lam_status_store_bytes(MPI_Status *status, int64_t bytes)
{
    memcpy(&status->MPI_internal[1], &bytes, sizeof bytes);
}

static inline bool lam_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[0] != 0;
}

static inline void lam_status_store_cancelled(MPI_Status *status, bool cancelled)
{
    status->MPI_internal[0] = cancelled;
}

/* Sets all but the error field, which most calls must leave alone. `status` may be NULL. */
static inline void lam_status_store(MPI_Status *status, int source, int tag, int64_t bytes)
{
    if (!status)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    lam_status_store_cancelled(status, false);
    lam_status_store_bytes(status, bytes);
}

#endif
