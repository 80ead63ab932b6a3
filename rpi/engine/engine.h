/* An engine: all that it takes to send and receive messages, behind one lock. The other headers of
 * this folder hold its operations, and its members are theirs.
 *
 * A rank may have several engines, as siblings.h describes. */
#pragma once

#include "liblam/util/memory.h"
#include "rpi/engine/frame.h"
#include "rpi/engine/oversubscription.h"

#include <pthread.h>
#include <stdatomic.h>

/* See lock.h. */
struct lam_engine_lock {
    /* Nobody writes these once the lock is a plain mutex, so all threads can read them cheaply. */
    _Alignas(LAM_APART) _Atomic(const void *) owner; /* The thread that it is biased to, or NULL. */
    atomic_bool inside;                              /* The owner holds the lock by its bias. */
    atomic_bool wanted;                              /* The owner must use the mutex. */
    /* Under the lock: leaving takes more than clearing `inside`, because the mutex is held or the
     * helper must be told of unfinished work. */
    bool leave_slowly;
    atomic_bool diverted;
    enum { LAM_LOCK_UNOWNED, LAM_LOCK_BIASED, LAM_LOCK_PLAIN } mode; /* Changed under the mutex. */

    _Alignas(LAM_APART) pthread_mutex_t mutex;
    atomic_int contenders; /* Threads that are waiting for the lock. */
    unsigned covered;      /* The side engines that it covers too, with a bit for each index. */
};

/* See siblings.h. */
struct lam_siblings {
    _Alignas(LAM_APART) struct lam_engine *engines[LAM_MOST_ENGINES];
    /* These have a bit for each side engine, and change under the first engine's lock. */
    _Atomic unsigned open, used;
    bool started;
    /* The wait that came to sleep last. Only that one wakes often to poll the others' engines. */
    _Alignas(LAM_APART) _Atomic(const struct lam_wait *) latest_sleeper;
};

/* See process.h. */
struct lam_peers {
    struct lam_peer **by_process; /* A rank of this job has NULL until it is talked to. */
    int count, room;
    void *of_other_jobs;    /* A search tree, by name. */
    struct lam_list losses; /* Peers that a transport has given up on, and that have yet to fail. */
    bool have_our_address;  /* Those of other jobs may. */
};

/* See match.h. */
struct lam_matching {
    struct lam_transfers unhashed; /* Receives that are younger than all in `posted`. */
    struct lam_queues posted, unexpected;
    size_t wildcards;                     /* In `posted`. */
    struct lam_list arrivals;             /* The unexpected messages, oldest first. */
    struct lam_queues by_wildcard, by_id; /* Their aliases. */
};

/* See wait.h and sleepers.h. */
struct lam_waiting {
    bool spins_alone; /* The rank has a core, and only one thread of the program has called. */
    const struct lam_wait *watcher; /* That of the thread on the doorbell or the sockets. */
    atomic_bool sleeping;           /* Whether there is one, for those who lack the lock. */
    struct lam_parked *parked;      /* Oldest first. */
    size_t parked_count;
    int returning; /* Threads that are about to take the lock again, and so will pass on news. */
    bool bell_borrowed;
    bool bell_was_borrowed; /* During the watcher's present sleep. */
    uint64_t threaded_waits_begun;
    _Atomic unsigned looks; /* Rises while threads wait or test here, if there are siblings. */
    bool settled;           /* The doorbell has stayed armed through a whole sleep. */
    bool stays_awake;       /* See detach.h. */
    bool job_started;       /* No rank of this node needs a core in order to start. */
    int interruptions;      /* An eventfd, where there is no doorbell. */
    struct lam_list long_waits;
    uint64_t long_waits_begun;
    struct lam_oversubscription oversubscription;
};

/* See helper.h. */
struct lam_helper {
    /* The thread's, which only the first engine has. */
    bool running;
    pthread_t thread;
    int epoll, alerts;
    bool watches_daemon;
    const struct lam_runtime_events *events;
    atomic_bool stopping;
    struct lam_reminder *reminders; /* Those that are pending. */
    _Atomic int64_t first_due_us;

    bool expects_work;        /* Leaving the engine must look for work that is unfinished. */
    atomic_bool attentive;    /* It will visit the engine soon. */
    _Atomic uint32_t clock_s; /* The monotonic clock, which it reads at least once a second. */
    int idle_visits;
    uint64_t messages_seen;
};

/* See progress_thread.h. */
struct lam_progress_thread {
    bool running;
    pthread_t id;
    int alerts;
    atomic_int holds;
    atomic_bool stopping, on_doorbell;
    int64_t watch_until_us;
};

struct lam_engine {
    struct lam_engine_lock lock;
    struct lam_siblings *siblings;
    /* In a side engine: the first, while that one's lock stands in for this one's; or else NULL. */
    _Atomic(struct lam_engine *) covered_by;
    int covers; /* How many reasons there are for that. Under the first engine's lock. */

    bool news;         /* Something happened that a sleeping thread must see. */
    uint64_t failures; /* Counts the transfers that lam_transfer_finish() has failed. */

    const struct lam_identity *self; /* NULL while the engine is closed. */
    struct lam_record *record;
    struct lam_engine_id id;

    /* Those that are open, fastest first. Each opens only when it is needed, so a job on one node
     * makes no socket. */
    struct lam_transport *transports;
    /* The one with LAM_SHARES_MEMORY, or NULL. It is fixed while the engine is open, and so may be
     * read without the lock. */
    struct lam_transport *shared_memory;
    bool has_network;                              /* Whether there is any other. */
    const struct lam_transport_settings *settings; /* Those of the selected module. */
    unsigned brisk_turns;

    struct lam_peers peers;
    struct lam_peer *backlog; /* The peers with frames that wait for room. */
    /* The sends in LAM_UNANSWERED, by peer and id. A buffered send and its recall may both be here.
     */
    struct lam_queues unanswered;
    struct lam_matching matching;
    long long_receives;          /* Pending receives that may use the long protocol. */
    struct lam_queues exposures; /* Sends whose data a peer may read; see pull.h. */
    struct lam_list gets;        /* Receives that are reading a peer's data. */

    struct lam_transfers finished; /* Those that are done, and whose `on_done` has yet to run. */
    int calls_running; /* An `on_done` may give up the lock, for a callback of the program's. */
    long followed;     /* Transfers whose sequel has yet to run; see hook.h. */
    struct lam_hook *hooks; /* See hook.h. */
    uint64_t hook_moves;    /* Counts the polls in which one has moved something. */

    const struct lam_frame_handler *handlers[LAM_LAYER_COUNT];
    uint64_t pieces_handled;

    struct lam_arena {
        char *segment; /* NULL until the arena is first used. */
        uint64_t offset;
        size_t page_count;
        uint8_t *pages;
    } arena;
    struct lam_waiting waiting;
    struct lam_helper helper;
    struct lam_progress_thread progress_thread;
};

/* An engine that has never been open. Its lock works, and progress finds nothing to do. */
/* clang-format off */
#define LAM_ENGINE_INITIALIZER(its_siblings) {.lock = {.mutex = PTHREAD_MUTEX_INITIALIZER}, \
    .siblings = (its_siblings), .helper = {.first_due_us = INT64_MAX}}
/* clang-format on */

/* Selects a module and opens its transports, as the rank's engine number `index`. The engine shows
 * its waits and its traffic in the status record of that index.
 *
 * The caller holds the lock, and has called lam_ssi_load(). A rank opens or closes one engine at a
 * time, and calls lam_runtime_commit() once the first is open. */
int lam_engine_open(struct lam_engine *engine, const struct lam_identity *self, int index,
                    struct lam_error *error);

/* Closes the transports, drops the unmatched messages, and forgets the processes of other jobs. The
 * lock and the handlers of frames stay. The caller holds the lock, has finished its transfers,
 * drained the engine, and stopped its threads.
 *
 * The engine can be opened again, by all ranks of the job together, under Lamina's own launcher:
 * all close before any opens, and all open before any sends. */
void lam_engine_close(struct lam_engine *engine);
