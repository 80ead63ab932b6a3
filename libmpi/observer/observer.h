/* Observers: the one way in which the library tells checking, checkpoints and profiles what the
 * program does. A feature fills in a table with the events that it wants, and subscribes it. The
 * library announces each event with LAM_OBSERVE(), and knows nothing of who listens.
 *
 * A fast path first tests its flag in `lam_observed`, which is set only while some subscriber has
 * an event of that group. The events of calls need no flag: while they have a subscriber, the
 * engine's lock sends every call through its slow path, which announces them.
 *
 * Everything here needs the engine's lock. Subscribers are called in no particular order. */
#pragma once

#include "rpi/engine/transfer.h"

/* These belong to higher floors, and only pass through. */
struct lam_about;
struct lam_buffer;
struct lam_call;
struct lam_coll_form;
struct lam_collective;
struct lam_comm;
struct lam_fortran_array;
struct lam_given_collective;
struct lam_meeting;
struct lam_object;
struct lam_request;
struct lam_route;
struct lam_shown_buffer;
struct lam_shown_requests;
struct lam_type;
struct lam_window_access;
struct lam_window_event;

/* What the program must give back, though it has no handle. */
enum lam_resource {
    LAM_RESOURCE_MEMORY, /* From MPI_Alloc_mem. Its id is its address. */
    LAM_RESOURCE_PORT,
};

/* Any event may be NULL. Only `collective`, `meeting` and `window` may wait. */
struct lam_observer {
    /* Calls. One that a signal handler makes inside another is not announced. */

    void (*call_entered)(const struct lam_call *call);
    /* The call has worked. A subscriber may yet fail it, by setting *rc as lam_fail() gives it. */
    void (*call_succeeding)(const struct lam_call *call, int *rc);
    void (*call_leaving)(const struct lam_call *call);
    /* The call runs the program's code between these two, and that code may make calls too. */
    void (*call_paused)(const struct lam_call *call);
    void (*call_resumed)(const struct lam_call *call);
    /* After every subscriber's `call_leaving`. This one may run the program's code. */
    void (*call_over)(void);
    /* The call has come to wait for this, which may be NULL. A long wait repeats the event. */
    void (*waiting)(const struct lam_about *about);

    /* A buffer of the current call (datatype/shown.h), after `call_entered` and before any data
     * moves. The call may yet fail. A collective may show a buffer block by block, and has the
     * condition of `collective`. A persistent request shows its buffers only as it is made. Those
     * that stay untouched, as with MPI_PROC_NULL, are not shown. */
    void (*buffer)(const struct lam_shown_buffer *shown);
    /* What a descriptor tells of a buffer of this thread's next call (arrays.h). */
    void (*fortran_array)(const struct lam_fortran_array *array);

    /* The requests of the current call (p2p/shown.h), after `call_entered`. */
    void (*requests)(const struct lam_shown_requests *shown);

    /* The program gets a handle of any object but a request, or is about to give one up. These come
     * only while calls are observed, and the index has not been checked. */
    void (*handle_given)(const struct lam_object *object);
    void (*handle_freed)(uintptr_t index);
    /* The same for resources. The ports that a call opens and closes for itself come too. */
    void (*resource_given)(enum lam_resource resource, uint64_t id);
    void (*resource_freed)(enum lam_resource resource, uint64_t id);

    /* The program's point-to-point messages. Those with MPI_PROC_NULL are not announced, nor are
     * partitions, or the messages that the library sends for itself. */

    /* The next message to this rank will be the one announced. A subscriber may set *synchronous to
     * have the send wait for its receive, which a buffered send ignores. */
    void (*sending)(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                    bool *synchronous);
    /* A receive or a probe is about to start, and a subscriber may narrow a source of LAM_ANY to
     * one rank. A receive's envelope stays in place until it is done, and then is the message's. */
    void (*receiving)(struct lam_envelope *wanted, const struct lam_comm *comm);
    void (*probing)(struct lam_envelope *wanted, const struct lam_comm *comm);
    /* A probe has found a message, which it takes out of matching if it is a `matching` probe. */
    void (*probed)(const struct lam_envelope *wanted, const struct lam_envelope *found,
                   struct lam_route from, const struct lam_comm *comm, bool matching);
    /* The program learns that a receive has its message. `request` is NULL in a blocking call.
     * MPI_Request_get_status can repeat this event. */
    void (*received)(const struct lam_transfer *receive, const struct lam_type *type,
                     const struct lam_comm *comm, const struct lam_request *request);

    /* The same for a receive whose request the program has freed. It may come outside any call. */
    void (*received_unseen)(const struct lam_transfer *receive, const struct lam_type *type,
                            const struct lam_comm *comm, const struct lam_request *request);
    /* The program has made a partitioned request. */
    void (*partitioned)(struct lam_buffer whole, int partitions, struct lam_route route,
                        const struct lam_comm *comm, bool sending);
    /* It has marked a partition as ready. */
    void (*partition_ready)(const struct lam_request *request, int partition);
    /* A partition is about to be sent, as the next message to its rank. */
    void (*partition_sending)(uint64_t bytes, struct lam_route to, const struct lam_comm *comm);

    /* Matching in the engine, in every lane. rpi/engine/observer.h has their contracts. */

    void (*receive_accepted)(const struct lam_transfer *receive, int process);
    void (*receive_ended)(const struct lam_transfer *receive, int process,
                          enum lam_outcome outcome);
    void (*message_withdrawn)(const struct lam_envelope *message);
    void (*send_unqueued)(const struct lam_transfer *send, struct lam_transfer *ahead);
    bool (*channel_opened)(struct lam_envelope *first);

    /* A collective has passed its checks. One rank alone may subscribe, and exchange its datatypes
     * for views, or refuse it. */
    void (*collective_given)(struct lam_given_collective *given);

    /* A collective has been counted, and its steps come next. While this event has a subscriber,
     * calls that move no data take their steps too, so all ranks of a job must subscribe alike. */
    void (*collective)(const struct lam_collective *call, struct lam_coll_form form);

    /* The program has come to a meeting (coll/meeting.h), which has the condition of `collective`.
     * If all ranks set *synchronous, none ends a blocking call or a collective before all came. */
    void (*meeting)(const struct lam_meeting *meeting, bool *synchronous);

    /* A process of another job has joined this one in a communicator. */
    void (*process_joined)(int process, bool checked);

    /* This one changes nothing, so one rank alone may subscribe. A blocking collective that has
     * something to do is about to run, or any other has got its request. */
    void (*collective_made)(const struct lam_collective *call, const struct lam_request *request);
    /* A persistent collective is about to be started. It needs an event of calls too. */
    void (*collective_starting)(const struct lam_request *request);

    /* A one-sided operation is about to move data to and from a rank of the window whose
     * communicator this is. A subscriber must also have an event of calls. */
    void (*one_sided)(const struct lam_comm *comm, int rank, uint64_t put_bytes,
                      uint64_t fetched_bytes);

    /* The program has a new communicator. `parent` is the one that it was made from, or NULL. */
    void (*comm_created)(struct lam_comm *comm, struct lam_comm *parent);

    /* This rank may now reach the process's part of the window whose communicator this is. It comes
     * as an epoch opens, and again once the epoch's operations are complete. */
    void (*epoch)(const struct lam_comm *comm, int process);

    /* The program's windows (rma/observed.h). All ranks of a job must subscribe alike. */

    /* It may wait as a fence begins, as a window is freed, and once an exposure epoch is over. */
    void (*window)(const struct lam_window_event *event);
    void (*window_access)(const struct lam_window_access *access);

    /* The rest is private. */
    bool listed, subscribed;
    struct lam_observer *next;
};

#pragma GCC visibility push(hidden)

/* Every observer that has ever subscribed. None leaves the list, so one may unsubscribe in the
 * middle of an event. */
extern struct lam_observer *lam_observers;

/* The groups of events that have a subscriber. */
extern struct lam_observed {
    bool buffers, messages, collectives, epochs, windows;
    bool empty_collectives; /* Those that move no data must take their steps too. */
} lam_observed;

/* Subscribes the observer or ends its subscription. It must never be freed. It may end its own only
 * as a call enters, pauses or leaves: in any other event the call would lose its hold on a side
 * engine, which the library's lock covers only during a subscription. */
void lam_observer_subscribe(struct lam_observer *observer, bool subscribed);

#pragma GCC visibility pop

/* Announces an event to its subscribers. The arguments are evaluated once for each. */
#define LAM_OBSERVE(event, ...)                                                            \
    do {                                                                                   \
        for (const struct lam_observer *each_ = lam_observers; each_; each_ = each_->next) \
            if (each_->subscribed && each_->event)                                         \
                each_->event(__VA_ARGS__);                                                 \
    } while (0)

/* Announces a communicator for the program, unless it is NULL, and returns it. */
static inline struct lam_comm *lam_observe_new_comm(struct lam_comm *comm, struct lam_comm *parent)
{
    if (comm)
        LAM_OBSERVE(comm_created, comm, parent);
    return comm;
}

/* Announces an object that the program gets a handle of, and returns it. */
static inline void *lam_observe_handle(void *object)
{
    if (object)
        LAM_OBSERVE(handle_given, object);
    return object;
}
