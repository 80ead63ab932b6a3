/* One call of a collective, and the `coll` modules that compete to carry it out. */
#pragma once

#include "liblam/settings/ssi.h"
#include "libmpi/coll/steps.h"
#include "libmpi/p2p/about.h"

#include <assert.h>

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
    bool internal; /* The library runs it for itself. */
};

/* A call, as observers may change it. */
struct lam_given_collective {
    struct lam_collective call;
    struct lam_own_shape {
        struct lam_block_shape shape;
        MPI_Datatype *types; /* It is freed after the call. */
    } shapes[2];
    int rc;
};

/* Describes the side that the program has left out by the part of the other that stands for it. */
void lam_coll_resolve_in_place(struct lam_collective *call);

/* A gather or the like often works when it is given more room than it needs, and programs rely on
 * that. A broadcast or a reduction would pass on bytes that nobody sent. */
static inline bool lam_coll_needs_exact_lengths(const struct lam_collective *call)
{
    return call->op || call->kind == LAM_BCAST;
}

typedef void lam_algorithm(struct lam_steps *steps, const struct lam_collective *call);

struct lam_request;

/* How the program called. */
struct lam_coll_form {
    struct lam_request **request; /* NULL in a blocking call. */
    bool persistent;
};

#define LAM_BLOCKING ((struct lam_coll_form){NULL, false})

/* A nonblocking or persistent call. */
struct lam_coll_later {
    const struct lam_collective *call;
    int tag;
    bool persistent;
    struct lam_about about; /* For its request. */
};

/* The `ops` of a module, whose query is given the communicator.
 *
 * A module that needs something for each communicator, such as shared memory, makes it in enable().
 * That happens at the first call that would use it, so making a communicator sends no message, and
 * one that is little used costs little. */
struct lam_coll_ops {
    /* Returns an algorithm, or NULL to leave the call to the next module, or lam_coll_enable_first.
     * It changes nothing and sends nothing. Every rank must decide alike, so the choice rests on
     * byte counts that all ranks know, never on a datatype's layout. `recorded` tells a nonblocking
     * or persistent call. */
    lam_algorithm *(*choose)(const void *state, const struct lam_collective *call, bool recorded);

    /* Makes or adds to `*state`, which is NULL at first. All ranks come here in the same call. It
     * may take steps, unless those are being recorded. It may also put the work off: if choose()
     * then asks for it again, this call goes to the next module. */
    void (*enable)(void **state, struct lam_steps *steps, const struct lam_collective *call);

    /* For a module whose work cannot be recorded as steps. Takes a whole call, and returns its
     * request, which it has started unless that is persistent. NULL declines, on all ranks alike.
     * It may make or add to `*state`. */
    struct lam_request *(*take_later)(void **state, const struct lam_coll_later *later);

    /* Frees a state that is not NULL, and waits for no other rank. */
    void (*destroy)(void *state);

    /* Just one module has this. It serves every call on every communicator, so it is asked last,
     * whatever the priorities are. */
    bool is_fallback;

    bool serves_intercomms;
};

/* Stands in for the algorithm of a module that has to be enabled for the call. It does that, and
 * then runs what the modules choose. */
lam_algorithm lam_coll_enable_first;

/* A module, as one communicator has it. */
struct lam_coll_module {
    const struct lam_coll_ops *ops;
    void *state;
};

enum { LAM_COLL_MODULES = 5 };

/* A communicator counts each form of call apart, for its tags. */
enum lam_coll_counter { LAM_CALLS_BLOCKING, LAM_CALLS_NONBLOCKING, LAM_CALLS_PERSISTENT };

/* What a communicator has from its first collective on. Making it sends no message. */
struct lam_coll_state {
    uint32_t calls[LAM_CALLS_PERSISTENT + 1];
    bool one_job;            /* Only then is it known where the ranks are. */
    bool one_node;           /* Implies one_job. */
    bool shares_memory;      /* Every rank with every other. Implies one_node. */
    bool spares_connections; /* The ranks are too many to connect each pair over a network. */
    bool oversubscribed; /* On one node with more ranks than cores, and not spares_connections. */
    int module_count;
    struct lam_coll_module modules[LAM_COLL_MODULES + 1]; /* Best first, then the fallback. */
};

struct lam_coll_state *lam_coll_state_create(struct lam_comm *comm);

static inline struct lam_coll_state *lam_coll_state(struct lam_comm *comm)
{
    return LAM_LIKELY(comm->coll) ? comm->coll : lam_coll_state_create(comm);
}

/* For an algorithm: the state that its own module keeps for the communicator. */
static inline void *lam_coll_module_state(const struct lam_comm *comm,
                                          const struct lam_coll_ops *ops)
{
    const struct lam_coll_module *module = comm->coll->modules;
    while (LAM_UNLIKELY(module->ops != ops))
        module++;
    assert(module < comm->coll->modules + comm->coll->module_count && module->state);
    return module->state;
}

/* Takes the steps of the best algorithm for a call, and waits for them. Algorithms use this for
 * their parts, on the same communicator or on one that it holds. */
static inline void lam_coll_perform(struct lam_steps *steps, const struct lam_collective *call)
{
    if (LAM_UNLIKELY(steps->stopped))
        return;
    const struct lam_coll_module *module = lam_coll_state(call->comm)->modules;
    lam_algorithm *algorithm;
    while (!(algorithm = module->ops->choose(module->state, call, steps->recording)))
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

/* Carries out or starts a whole call, whose arguments are valid and may be MPI_IN_PLACE. This and
 * all that a module does need the lock of the communicator's engine. */
int lam_coll_run(struct lam_collective *call, struct lam_coll_form form);
