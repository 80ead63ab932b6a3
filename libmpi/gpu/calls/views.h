/* How calls come to serve GPU memory. Once the program has loaded a driver, every call is observed,
 * and so enters by the slow way. There the `gpu` fields of the API table's kinds exchange the
 * datatype of each buffer that is in GPU memory for a *view*: a duplicate whose layout is that of a
 * `struct lam_gpu_buffer`. The operation holds the view as it would any datatype.
 *
 * Nothing has been checked by then, so these pass over arguments that the call is about to refuse.
 * A buffer that overruns its allocation gets a view that fails the check of its datatype. */
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/gpu/survey.h"

void lam_gpu_begin_observing(void);
bool lam_gpu_is_observing(void);

/* As the library closes. */
void lam_gpu_close(void);

/* Returns the datatype that the call is to use. `owner` is the index of the object whose error
 * handler applies. If the handle is a view already, that one serves this buffer as well. */
__attribute__((cold)) MPI_Datatype lam_gpu_view(uintptr_t owner, const char *name, const void *base,
                                                int64_t count, MPI_Datatype handle);

/* The same for a buffer of packed bytes, whose view is one of MPI_BYTE, or NULL on the host. */
__attribute__((cold)) struct lam_type *lam_gpu_view_packed(uintptr_t owner, const char *name,
                                                           const void *base, int64_t bytes);

/* The same for the target of a one-sided operation, which matters if it is this rank. */
__attribute__((cold)) MPI_Datatype lam_gpu_view_target(MPI_Win window, int rank,
                                                       int64_t displacement, int64_t count,
                                                       MPI_Datatype handle);

/* For the rest of this folder. */

/* Adds an argument to a view, or else to a new view of that type, which the call holds. */
struct lam_type *lam_gpu_view_add(struct lam_type *type, struct lam_object *owner, const char *name,
                                  const struct lam_gpu_survey *survey);
