/* Windows.
 *
 * A window is *direct* if the library allocated its memory and all its ranks share memory. Every
 * operation is then a load or a store by the origin, and the locks lie beside the data.
 *
 * In any other window the target's engine keeps the lock and applies every accumulate, at the
 * origin's request (wire.h). Puts and gets are still plain copies where the target is *mapped*,
 * as this rank always is, and as its node's ranks are in an allocated window, or in one that was
 * created on the shared heap.
 *
 * Each target has a table of operations that goes with this; see target.h. */
#pragma once

#include "liblam/util/list.h"
#include "libmpi/comm/comm.h"
#include "libmpi/rma/locks.h"

enum lam_lock_mode { LAM_UNLOCKED, LAM_LOCKED_SHARED, LAM_LOCKED_EXCLUSIVE, LAM_LOCKED_UNCHECKED };

/* Why a target did not carry out an operation. These go on the wire. */
enum lam_fault { LAM_FAULT_NONE, LAM_FAULT_UNATTACHED, LAM_FAULT_NO_MEMORY, LAM_FAULT_ABANDONED };

struct lam_refusal {
    enum lam_fault fault;
    int64_t offset;
};

/* What this rank knows of one rank of the window. */
struct lam_target {
    const struct lam_target_ops *ops;
    char *base;       /* In this process, if it is mapped. */
    uint64_t address; /* In its own process, in a created window; 0 in GPU memory. */
    int64_t bytes, unit;
    struct lam_locks *locks;  /* NULL if only its engine can reach them. */
    _Atomic uint64_t *claims; /* By rank; see bakery.h. NULL where tickets are enough. */
    int rank, process;
    uint32_t index; /* Of the window, in its process. */
    bool mapped;

    /* Epochs. */
    bool open;    /* It has granted our lock, or has posted for our start. */
    bool started; /* It is in the group of our MPI_Win_start. */
    enum lam_lock_mode lock;
    unsigned posts, completes; /* Its frames of those sorts that we have not used yet. */

    /* Our operations on it; see origin.c. */
    int64_t unconfirmed; /* The latest ones, for which no flush or fetch has been sent. */
    bool flushes_each;   /* The last flush had just one, so the next asks for a receipt. */
    bool receipt_due;    /* The next answer is a receipt, which no operation waits for. */
    uint64_t receipted;  /* The ordinal of the last that asked. */
    int pending_count;
    uint64_t issued; /* How many there have been, which is the ordinal of the last. */
    struct lam_list pending;
    struct lam_operation *unanswered, *last_unanswered;
    struct lam_refusal refusal; /* The first that the program has not been told of. */

    /* What it asks of us. */
    struct lam_inbound *inbound; /* See serve.c. NULL before its first operation. */
    struct lam_list queued;      /* Its place in our lock queue. */
    struct lam_ticket ticket;    /* Its latest for our lock. */
    bool holds_lock;             /* It has been granted our lock. */
};

/* The group of MPI_Win_start or of MPI_Win_post, as ranks of the window. */
struct lam_epoch_group {
    bool active;
    int count;
    int *ranks;
};

/* The memory that is attached to a dynamic window: two search trees, which dynamic.c describes. */
struct lam_attachments {
    void *by_start, *by_range;
};

struct lam_win {
    struct lam_object object;
    struct lam_comm *comm; /* Private. It has the error handler, and the name for reports. */
    struct lam_target *targets, *self;
    bool direct;
    bool has_gpu_memory; /* This rank's part is there, or some that it has attached. */
    bool holds_progress_thread;

    /* The predefined attributes. */
    void *base;
    MPI_Aint bytes;
    int unit, flavor, model;

    void *memory; /* What the library allocated, with the locks at its start. */
    bool in_segment;
    size_t memory_bytes;
    struct lam_attachments attachments;

    int calls_before_yield; /* See lam_win_make_progress(). */
    bool has_put;           /* To a mapped target, since the last flush. */
    bool has_issued;        /* An operation has gone to some target as a frame. */
    bool fenced;            /* The last fence may have opened an epoch. */
    bool fence_used;        /* An operation has shown that it did. */
    bool locked_all;
    bool locked_null; /* MPI_Win_lock has been called for MPI_PROC_NULL. */
    int lock_count;   /* Of MPI_Win_lock. */
    struct lam_epoch_group access, exposure;
    int *ranks_by_process, process_count; /* Made for the first such group. */
    struct lam_list lock_queue; /* The ranks that wait for our engine to grant the lock. */

    struct lam_checked_window *checked; /* It belongs to --check. */
    struct lam_info *hints;
    struct lam_attribute_list attributes;
    int number; /* Counts the windows that this process has made, from 1. */
    char name[MPI_MAX_OBJECT_NAME];
};

extern const struct lam_object_ops lam_win_object_ops;

/* Makes a window of one number, on rank 0. Epochs on it must have MPI_MODE_NOCHECK, since the other
 * ranks do not listen for it while they compute. */
int lam_win_create_counter(int64_t *counter, struct lam_comm *comm, struct lam_win **win);

/* Names the window's communicator after it. */
void lam_win_label(struct lam_win *win);

/* Gives a new window the hints of `info`, which may be NULL. */
void lam_win_take_hints(struct lam_win *win, const struct lam_info *info);

/* Whether each rank's part must follow that of the rank before. */
bool lam_win_is_contiguous(const struct lam_win *win);
