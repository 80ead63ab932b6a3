/* The symbols that only the MPICH ABI has. */
#include "libmpi/abi/abi.h"

/* Some datatypes have two names, and MPI_MESSAGE_NULL has the bits of MPI_REQUEST_NULL. */
#pragma GCC diagnostic ignored "-Woverride-init"

#define ID_AT_HANDLE(id, handle) [LAM_MPICH_FOLD(handle)] = (id),
#define HANDLE_AT_ID(id, handle) [id] = (handle),
const uint16_t lam_mpich_ids[] = {LAM_EACH_PREDEFINED(ID_AT_HANDLE)};
const uint32_t lam_mpich_handles[] = {LAM_EACH_PREDEFINED(HANDLE_AT_ID)};

#define EXPORT __attribute__((visibility("default")))

/* Only their addresses matter. */
static int markers[3];
EXPORT int *const MPI_UNWEIGHTED = &markers[0];
EXPORT int *const MPI_WEIGHTS_EMPTY = &markers[1];
EXPORT struct MPI_T_pvar_handle_t *const MPI_T_PVAR_ALL_HANDLES = (void *)&markers[2];

EXPORT int MPIR_Dup_fn(int handle, int keyval, void *state, void *value, void *copy, int *copied)
{
    (void)handle, (void)keyval, (void)state;
    *(void **)copy = value;
    *copied = 1;
    return MPI_SUCCESS;
}

/* Programs that can use a GPU ask whether MPI takes pointers into its memory. */
static int no_support(void)
{
    return 0;
}

EXPORT int MPIX_Query_cuda_support(void) __attribute__((alias("no_support")));
EXPORT int MPIX_Query_hip_support(void) __attribute__((alias("no_support")));
EXPORT int MPIX_Query_ze_support(void) __attribute__((alias("no_support")));

EXPORT int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    (void)gpu_type;
    *is_supported = 0;
    return MPI_SUCCESS;
}
