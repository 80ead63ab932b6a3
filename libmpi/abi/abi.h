/* The only code that knows how the ABI lays out a handle or a status. The rest of the library uses
 * the MPI_ constants by name, assumes nothing of their values, and puts none on the wire.
 *
 * The library is compiled once for each ABI of table.mk, with the ABI's folder on the include path.
 * That folder holds:
 *
 *     constants.txt, types.h   from which the generator makes mpi.h and api/definitions.h
 *     any C files and .ld      which are linked into that ABI's library alone
 *
 *     abi_layout.h
 *         LAM_INDEX_LIMIT          all indices are below this power of two
 *         LAM_INDEX(handle)        the index of a handle's object; garbage leads to none
 *         LAM_HANDLE_BITS(index)   the way back
 *         LAM_ABI_SPLIT_RESOURCES  optional: by split type, the resource that it splits by
 *         LAM_ABI_TAKES_ALIASES    optional: 1 if a collective may get one buffer as both sides
 *         lam_status_bytes(), lam_status_cancelled() and lam_status_store_hidden()
 *
 *     abi_integer.h, which the Fortran library includes too
 *         LAM_HANDLE_TO_INT(handle)             a handle's integer, which is Fortran's handle
 *         LAM_HANDLE_FROM_INT(Handle, number)   the way back, to a handle of that C type
 *         LAM_FORTRAN_KEYVAL_SHIFT              Fortran's number for a predefined key, less C's
 *
 *     abi_sentinels.h, which libmpifort/sentinels.h describes
 *
 * api/definitions.h also has LAM_ABI_SUFFIX, which MPI_Get_library_version adds for the ABI;
 * LAM_ABI_IS_STANDARD, which is 1 or 0; LAM_ABI_BOUNDS, from the field `bounds` of table.mk; and
 * LAM_EACH_PREDEFINED(DO), which is DO(id, value) for each predefined handle of constants.txt.
 * Where handles are addresses, it is DO(id, Handle, object, integer) for each object. */
#pragma once

#include "abi_integer.h"
#include "abi_layout.h"
#include "api/definitions.h"
#include "libmpi/abi/id.h"

#include <stddef.h>
#include <string.h>

#ifndef LAM_ABI_SPLIT_RESOURCES
#define LAM_ABI_SPLIT_RESOURCES NULL
#endif
#ifndef LAM_ABI_TAKES_ALIASES
#define LAM_ABI_TAKES_ALIASES 0
#endif

/* The handle of the object with this index or id. */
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
