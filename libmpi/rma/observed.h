/* What observers hear of windows. */
#pragma once

#include "libmpi/observer/observer.h"
#include "libmpi/rma/access.h"

/* A step in -ING is about to happen, and one in -ED has succeeded. */
enum lam_window_step {
    LAM_WINDOW_CREATED,
    LAM_WINDOW_ATTACHED,
    LAM_WINDOW_DETACHED,
    LAM_WINDOW_FREEING,
    LAM_WINDOW_FENCING,
    LAM_WINDOW_FENCED,
    LAM_WINDOW_POSTED,
    LAM_WINDOW_WAITED, /* By MPI_Win_test too. */
    LAM_WINDOW_STARTED,
    LAM_WINDOW_COMPLETING,
    /* The boundary shows the rest, before it has checked the epoch. */
    LAM_WINDOW_LOCKING,
    LAM_WINDOW_FLUSHING, /* By an unlock too. */
    LAM_WINDOW_FLUSHING_LOCALLY,
};

/* A step sets only the fields that its call has. */
struct lam_window_event {
    enum lam_window_step step;
    struct lam_win *win;
    int assertions;
    int rank; /* LAM_ANY for all. */
    const void *base;
    int64_t bytes;
};

/* What an operation does to its target. The first three are bits, of which the others are made. */
enum lam_access_sort {
    LAM_ACCESS_PUT = 1,
    LAM_ACCESS_GET = 2,
    LAM_ACCESS_ATOMIC = 4,
    LAM_ACCESS_ACCUMULATE = LAM_ACCESS_ATOMIC | LAM_ACCESS_PUT,
    LAM_ACCESS_ATOMIC_READ = LAM_ACCESS_ATOMIC | LAM_ACCESS_GET,
    LAM_ACCESS_FETCH = LAM_ACCESS_ACCUMULATE | LAM_ACCESS_GET,
};

/* An operation whose target's datatype and rank are valid. It may yet fail. */
struct lam_window_access {
    struct lam_win *win;
    struct lam_remote remote;
    struct lam_buffer
        origin; /* Without its address. It is the result if the target is only read. */
    enum lam_access_sort sort;
    bool has_request;
};

/* The arguments are the fields of an event, from its window on. */
#define LAM_OBSERVE_WINDOW(step, ...)                                                       \
    do {                                                                                    \
        if (LAM_UNLIKELY(lam_observed.windows))                                             \
            LAM_OBSERVE(window,                                                             \
                        &(struct lam_window_event){LAM_WINDOW_##step, .win = __VA_ARGS__}); \
    } while (0)

/* For the `shows` fields of the API table, like those of datatype/shown.h. */

__attribute__((cold)) void lam_show_window_step(enum lam_window_step step, MPI_Win handle, int rank,
                                                bool of_all);

__attribute__((cold)) void lam_show_window_access(enum lam_access_sort sort, MPI_Win handle,
                                                  int rank, MPI_Aint displacement, int64_t count,
                                                  MPI_Datatype type, int64_t origin_count,
                                                  MPI_Datatype origin_type, bool has_request);
