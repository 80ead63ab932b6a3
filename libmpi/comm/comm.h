/* Communicators. */
#pragma once

#include "libmpi/attr/attr.h"
#include "libmpi/comm/context.h"
#include "libmpi/comm/group.h"
#include "libmpi/comm/health.h"
#include "libmpi/engine/engine.h"

struct lam_bsend_pool;
struct lam_coll_state;
struct lam_errhandler;
struct lam_info;
struct lam_topo;

enum { LAM_SIDES_UNKNOWN = -1 };

struct lam_comm {
    struct lam_object object;
    uint64_t context; /* The same in every member, on both sides of an intercommunicator. */
    int rank, size;   /* In the local group. */
    struct lam_group *group;
    struct lam_group *remote; /* Whom a rank argument names: `group`, in an intracommunicator. */
    struct lam_comm *local;   /* The intracommunicator of `group`; NULL in an intracommunicator. */
    struct lam_health health;
    /* It carries the messages and the collectives, and its lock covers `coll`. See
     * libmpi/p2p/engines.h. */
    struct lam_engine *engine;
    int64_t uses;   /* See lam_comm_use(). */
    int side_count; /* How many side engines all members have, or LAM_SIDES_UNKNOWN. */
    struct lam_errhandler *errhandler;
    /* The private communicator of a window raises its errors in the window's name. This is a copy
     * of that object's head, since a request may outlive it. It is {0} in any other. */
    struct lam_object error_owner;
    /* These belong to the floors above, and are NULL until those need them. A pool for buffered
     * sends is gone before the communicator is. Whoever sets `coll` says how to destroy it. */
    struct lam_bsend_pool *bsend;
    struct lam_coll_state *coll;
    void (*destroy_coll)(struct lam_comm *comm);
    struct lam_topo *topo;  /* May be NULL. */
    struct lam_info *hints; /* May be NULL. */
    struct lam_attribute_list attributes;
    uint64_t children;  /* How many ids have been drawn from its own. */
    char *lineage;      /* Its name in a checkpoint, or NULL. See libmpi/cr/lineage.h. */
    uint64_t offspring; /* The children that have been named after it. */
    bool freed;         /* The program has let go of it, though operations may still hold it. */
    bool is_private;    /* It is a file's, so none of its messages is the program's. */
    unsigned serial;    /* How many communicators the process made before it. */
    char number[12];    /* `serial` as text, once lam_comm_label() has needed it. */
    char name[MPI_MAX_OBJECT_NAME];
};

/* MPI_COMM_WORLD and MPI_COMM_SELF. NULL except between MPI_Init and MPI_Finalize. */
extern struct lam_comm *lam_comm_world, *lam_comm_self;

/* The intercommunicator to those who spawned this job, until it is freed; or NULL. */
extern struct lam_comm *lam_comm_parent;

void lam_comm_create_predefined(void);
void lam_comm_destroy_predefined(void);

/* Whether this process is its only member. */
static inline bool lam_comm_is_alone(const struct lam_comm *comm)
{
    return comm->size == 1 && !comm->local;
}

/* The id of the parent's next child. Every member of the parent must draw it. */
static inline uint64_t lam_comm_draw_context(struct lam_comm *parent)
{
    return lam_context_mix(parent->context, parent->children++);
}

/* Makes a communicator, with one hold, and sends no message. This process is in `group`. `remote`
 * is `group` again, unless this is an intercommunicator. It takes its own holds on the rest. */
struct lam_comm *lam_comm_assemble(uint64_t context, struct lam_group *group,
                                   struct lam_group *remote, struct lam_errhandler *errhandler);

/* Gives a new communicator another engine than the first. All its members choose the same. */
void lam_comm_set_engine(struct lam_comm *comm, struct lam_engine *engine);

/* What the library makes a communicator of its own for. */
enum lam_comm_purpose { LAM_COMM_LOCAL, LAM_COMM_NODE, LAM_COMM_LEADERS };

/* Makes an internal intracommunicator of these ranks of the parent's local group, which include
 * this process's. Only they call it, at any time, and once for each parent and purpose. No message
 * is sent, and the parent is not held. It gets the parent's engine, whose lock is enough. */
struct lam_comm *lam_comm_subset(const struct lam_comm *parent, enum lam_comm_purpose purpose,
                                 const int *ranks, int count);

/* The next child of an intracommunicator, or NULL if this process is not in `group`. Ranks may give
 * different groups, if those are disjoint. It is collective, but sends no message. */
struct lam_comm *lam_comm_of_part(struct lam_comm *parent, struct lam_group *group);

/* The same, of the parent's first `count` ranks. */
struct lam_comm *lam_comm_of_first_ranks(struct lam_comm *parent, int count);

/* These two need the library's lock. */

static inline struct lam_comm *lam_comm_hold(struct lam_comm *comm)
{
    comm->object.holds++;
    return comm;
}

static inline void lam_comm_release(struct lam_comm *comm)
{
    lam_object_release(comm);
}

void lam_comm_end_last_use(struct lam_comm *comm) __attribute__((cold));

/* A *use* keeps the communicator alive as a hold does, but needs the lock of its engine instead of
 * the library's. The two counts keep each other alive: `uses` has one for all the holds. If the
 * last hold goes first, one hold is put back, which the end of the last use then releases. */
static inline void lam_comm_use(struct lam_comm *comm)
{
    comm->uses++;
}

LAM_ALWAYS_INLINE void lam_comm_end_use(struct lam_comm *comm)
{
    if (LAM_UNLIKELY(--comm->uses == 0))
        lam_comm_end_last_use(comm);
}

/* The engine of the communicator with this index, or the first if there is none. It needs no lock.
 */
LAM_ALWAYS_INLINE struct lam_engine *lam_engine_of_comm(uintptr_t index)
{
    const struct lam_comm *comm = lam_object_peek(index, LAM_KIND_COMM);
    return comm ? comm->engine : &lam_engine;
}

/* The engine that carries one of the communicator's lanes. */
static inline struct lam_engine *lam_engine_of_lane(const struct lam_comm *comm, enum lam_lane lane)
{
    return lane == LAM_LANE_P2P || lane == LAM_LANE_COLLECTIVE ? comm->engine : &lam_engine;
}

/* Makes the current call's error go to this communicator's handler, for calls that name only a
 * request or a message. The communicator is held until then. */
void lam_comm_blame(struct lam_comm *comm) __attribute__((cold));

/* For messages: the communicator's name or, if it has none, "#" and a number. The text lasts until
 * the communicator is renamed or destroyed. */
const char *lam_comm_label(const struct lam_comm *comm);

/* The communicator with this id, or NULL. It searches every object, so it is for reports. */
struct lam_comm *lam_comm_of_context(uint64_t context);

/* Checks for the API table, which give MPI_ERR_COMM for the other sort of communicator. */
int lam_arg_intracomm(const struct lam_comm *comm, const char *name);
int lam_arg_intercomm(const struct lam_comm *comm, const char *name);
