/* Checks of windows. An origin logs its accesses. Under a lock it checks them itself. In the other
 * epochs it gives the log to the target, which checks those of all origins together. */
#pragma once

#include "libmpi/check/accesses.h"
#include "libmpi/check/origins.h"

extern struct lam_observer lam_window_checker, lam_round_checker;

/* An assertion, or the lack of one, and the call that made it. */
struct lam_assertion {
    int modes;
    lam_site_id site;
};

/* When this rank last reached a target under a lock; see rounds.c. */
struct lam_last_access {
    uint64_t round, signals;
};

struct lam_checked_window {
    struct lam_win *win;
    struct lam_access_log *logs;        /* By target. */
    struct lam_origin_buffers *buffers; /* Likewise. */
    bool exchanges;                     /* Its ranks tell each other what they have done. */
    struct lam_exposed *exposed;        /* See exposed.h. */

    /* Since the last fence. */
    struct lam_assertion fence;
    lam_site_id first_access; /* Or 0. */
    bool has_other_epochs;    /* Locks, posts or starts. */
    uint64_t calls_at_fence;  /* lam_window_other_calls, as it ended. */
    unsigned char *memory;    /* A copy of the window's start as it was then, or NULL. */

    struct lam_assertion post;

    struct lam_last_access *last_accesses; /* By target. */
    uint64_t gone_in_round;                /* Or 0, while the memory is there. */
};

/* Counts the calls of this process, except for one-sided operations. */
extern uint64_t lam_window_other_calls;

/* Reports an update among the accesses that the window has had, if it was asserted to have none. */
void lam_window_check_no_put(const struct lam_checked_window *window, struct lam_assertion asserted,
                             const struct lam_access_log *accesses);

/* fence.c */
void lam_window_check_fence(struct lam_checked_window *window, int assertions);
void lam_window_note_fenced(struct lam_checked_window *window, int assertions);

/* groups.c, for MPI_Win_post, MPI_Win_start, MPI_Win_complete and MPI_Win_wait */
void lam_window_check_post(struct lam_checked_window *window, int assertions);
void lam_window_check_start(const struct lam_checked_window *window, int assertions);
void lam_window_check_complete(const struct lam_checked_window *window);
void lam_window_check_wait(const struct lam_checked_window *window);

/* rounds.c */
void lam_window_note_locked_access(struct lam_checked_window *window, int target);
void lam_window_check_free(struct lam_checked_window *window);
