/* What one call from Fortran needs while it lasts, and how its functions are exported. */
#pragma once

#include "libmpi/binding/binding.h"
#include "mpi.h"

#include <stdbool.h>
#include <stddef.h>

#define LAM_FORTRAN_EXPORT __attribute__((visibility("default")))
#define LAM_FORTRAN_ALIAS(name, original) \
    LAM_FORTRAN_EXPORT extern __typeof__(original)(name) __attribute__((weak, alias(#original)))

/* The MPI library sets this, to be told of descriptors. */
extern __attribute__((visibility("hidden"))) bool lam_fortran_shows_arrays;

typedef void lam_fortran_procedure(void);

enum { LAM_FORTRAN_MOST_CALLBACKS = 3 };

struct lam_fortran_call {
    const char *name;
    int error;       /* An argument was refused, and the error has been raised. */
    bool keeps;      /* The buffers stay in use afterwards, or their addresses do. */
    bool persistent; /* They are read again at each MPI_Start. */
    bool lasting;    /* The buffers stay in use afterwards, and no request says for how long. */
    int callback_count;
    struct lam_fortran_block *blocks;
    struct lam_fortran_copy *copies;
    size_t used_bytes;
    lam_fortran_procedure *callbacks[LAM_FORTRAN_MOST_CALLBACKS];
    _Alignas(max_align_t) char room[1024]; /* It spares most calls a malloc(). */
};

static inline void lam_fortran_begin(struct lam_fortran_call *call, const char *name)
{
    call->name = name;
    call->error = MPI_SUCCESS;
    call->keeps = call->persistent = call->lasting = false;
    call->callback_count = 0;
    call->blocks = NULL;
    call->copies = NULL;
    call->used_bytes = 0;
}

/* Room for `count` items, or for none if that is negative, until the call ends. Unless it is NULL,
 * `finish` is given the room then. */
void *lam_fortran_borrow(struct lam_fortran_call *call, MPI_Count count, size_t size,
                         void (*finish)(void *room));

void lam_fortran_end(struct lam_fortran_call *call);

/* malloc() for bookkeeping. It ends the job if it fails. */
void *lam_fortran_allocate(size_t bytes) __attribute__((returns_nonnull));
