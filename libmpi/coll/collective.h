/* One call of a collective, and the `coll` modules that compete to carry it out. */
#pragma once

#include "liblam/settings/ssi.h"
#include "libmpi/coll/steps.h"

enum lam_coll_kind {
    LAM_BARRIER,
    LAM_BCAST,
    LAM_GATHER,
    LAM_GATHERV,
    LAM_SCATTER,
    LAM_SCATTERV,
    LAM_ALLGATHER,
    LAM_ALLGATHERV,
    LAM_ALLTOALL,
    LAM_ALLTOALLV, /* And MPI_Alltoallw. */
    LAM_REDUCE,
    LAM_ALLREDUCE,
    LAM_REDUCE_SCATTER, /* And MPI_Reduce_scatter_block. */
    LAM_SCAN,
    LAM_EXSCAN,
    LAM_NEIGHBOR_ALLGATHER,
    LAM_NEIGHBOR_ALLTOALL,
    LAM_COLL_KINDS,
};

/* A side that is one buffer uses only `first`. A broadcast's buffer is `receive`. In a
 * reduce-scatter `send` has a block per local rank, with no gaps.
 *
 * An algorithm never sees MPI_IN_PLACE: the side that the program left out describes the part of
 * the other side that stands for it, so the two may be the same memory. */
struct lam_collective {
    enum lam_coll_kind kind;
    int root;
    struct lam_comm *comm;
    struct lam_blocks send, receive;
    struct lam_op *op;
    bool in_place;
};

typedef void lam_algorithm(struct lam_steps *steps, const struct lam_collective *call);

/* The `ops` of a module, whose query is given the communicator. */
struct lam_coll_ops {
    /* Returns NULL to leave the call to the next module. Every rank must decide alike, so the
     * choice rests on byte counts that all ranks know, never on a datatype's layout. */
    lam_algorithm *(*choose)(struct lam_steps *steps, const struct lam_collective *call);
};

enum { LAM_COLL_MODULES = 4 };

struct lam_shm_team;
struct lam_smp_layout;

enum lam_coll_count { LAM_CALLS_BLOCKING, LAM_CALLS_NONBLOCKING, LAM_CALLS_PERSISTENT };

/* What a communicator has from its first collective on. Making it sends no message. */
struct lam_coll_state {
    uint32_t calls[LAM_CALLS_PERSISTENT + 1];
    bool one_job;  /* Only then is it known where the ranks are. */
    bool one_node; /* Implies one_job. */
    bool crowded;  /* On one node, with more ranks there than cores. */
    const struct lam_coll_ops *modules[LAM_COLL_MODULES + 1]; /* Best first. `basic` is last. */
    struct lam_shm_team *shm;
    struct lam_smp_layout *smp;
};

struct lam_coll_state *lam_coll_state_create(struct lam_comm *comm);

static inline struct lam_coll_state *lam_coll_state(struct lam_comm *comm)
{
    return LAM_LIKELY(comm->coll) ? comm->coll : lam_coll_state_create(comm);
}

/* Takes the steps of the best algorithm for a call, and waits for them. Algorithms use this for
 * their parts, on the same communicator or on one that it holds. */
static inline void lam_coll_perform(struct lam_steps *steps, const struct lam_collective *call)
{
    if (LAM_UNLIKELY(steps->stopped))
        return;
    const struct lam_coll_ops **module = lam_coll_state(call->comm)->modules;
    lam_algorithm *algorithm;
    while (!(algorithm = (*module)->choose(steps, call)))
        module++;
    algorithm(steps, call);
    if (steps->pending || steps->recording)
        lam_steps_wait(steps);
}

/* Shorter ways to say lam_coll_perform(). */
void lam_perform_barrier(struct lam_steps *steps, struct lam_comm *comm);
void lam_perform_bcast(struct lam_steps *steps, struct lam_buffer buffer, int root,
                       struct lam_comm *comm);
void lam_perform_reduce(struct lam_steps *steps, struct lam_buffer data, struct lam_buffer result,
                        struct lam_op *op, int root, struct lam_comm *comm);
void lam_perform_allreduce(struct lam_steps *steps, struct lam_buffer data,
                           struct lam_buffer result, struct lam_op *op, struct lam_comm *comm);

struct lam_request;

/* How the program called. */
struct lam_coll_form {
    struct lam_request **request; /* NULL in a blocking call. */
    bool persistent;
};

#define LAM_BLOCKING ((struct lam_coll_form){NULL, false})

/* Carries out or starts a whole call, whose arguments are valid and may be MPI_IN_PLACE. */
int lam_coll_run(struct lam_collective *call, struct lam_coll_form form);
