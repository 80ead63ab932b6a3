/* Showing the buffers of a call to observers. The boundary calls these functions, for the `shows`
 * fields of the API table's kinds, as it enters a call by the slow way. Nothing has been checked by
 * then, so they pass over arguments that the call is about to refuse. */
#pragma once

#include "libmpi/datatype/buffer.h"

enum lam_direction {
    LAM_READS = 1,
    LAM_WRITES = 2,
    LAM_UPDATES = LAM_READS | LAM_WRITES,
};

/* Memory of the program's that a call, or the operation that it starts, may touch. */
struct lam_shown_buffer {
    const char *name;  /* Of the argument. */
    const void *given; /* Its value. A block of a collective starts elsewhere. */
    struct lam_buffer buffer;
    enum lam_direction direction;
};

/* Returns NULL if the call will refuse so many items of this datatype. */
struct lam_type *lam_usable_type(int64_t count, MPI_Datatype handle);

/* Announces the buffer, unless it is empty. */
void lam_show(const struct lam_shown_buffer *shown);

__attribute__((cold)) void lam_show_buffer(enum lam_direction direction, const char *name,
                                           const void *base, int64_t count, MPI_Datatype handle);

/* The part of a buffer of packed data that `count` items take, from `position` on. */
__attribute__((cold)) void lam_show_packed(enum lam_direction direction, const char *name,
                                           const void *base, int64_t position, int64_t count,
                                           MPI_Datatype handle);
