/* The only code that knows how the ABI lays out a handle or a status. The rest of the library uses
 * the MPI_ constants by name, assumes nothing of their values, and puts none on the wire.
 *
 * A predefined object has an id, such as LAM_ID_INT or LAM_ID_COMM_WORLD, which is its index in the
 * table of objects and is the same in every ABI. The library names it so, and never by its handle.
 *
 * An ABI is NAME.txt (constants), NAME.h (types) and NAME_layout.h, which gives:
 *
 *     LAM_ABI_NAME             what MPI_Get_library_version adds for it
 *     LAM_INDEX_LIMIT          all indices are below this power of two
 *     LAM_INDEX(handle)        the index of a handle's object; garbage leads to none
 *     LAM_HANDLE_BITS(index)   the way back
 *     lam_status_bytes(), lam_status_cancelled() and lam_status_store_hidden() */
#pragma once

#include "api/definitions.h"
#include "libmpi/abi/integer.h"

/* Ids are below this, and the indices of all other objects are not. */
enum { LAM_FIRST_INDEX = 4096 };

#ifdef LAMINA_MPICH_ABI
#include "libmpi/abi/mpich_layout.h"
#else
#include "libmpi/abi/standard_layout.h"
#endif

#include <stddef.h>
#include <string.h>

/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define LAM_HANDLE_AT(Handle, index) ((Handle)LAM_HANDLE_BITS(index))

static inline void lam_status_store_bytes(MPI_Status *status, int64_t bytes)
{
    lam_status_store_hidden(status, bytes, lam_status_cancelled(status));
}

static inline void lam_status_store_cancelled(MPI_Status *status, bool cancelled)
{
    lam_status_store_hidden(status, lam_status_bytes(status), cancelled);
}

/* Sets all but the error field, which most calls must leave alone. `status` may be NULL. */
static inline void lam_status_store(MPI_Status *status, int source, int tag, int64_t bytes)
{
    if (!status)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    lam_status_store_hidden(status, bytes, false);
}
