/* All that a rank needs from whatever launched it. Any thread may make these calls.
 * liblam/rank/launcher.h is the interface behind them. */
#pragma once

#include "liblam/protocol/record.h"
#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

struct lam_notice;
struct lam_query;
struct lam_snapshot;
struct lam_wire;

/* A process. Job ids count up from a random start, so they differ between universes too. */
struct lam_name {
    uint64_t job;
    int32_t rank;
};

struct lam_identity {
    struct lam_name name;
    int size;                   /* Ranks in the job. */
    int appnum;                 /* Which of the job's programs this is. */
    int universe_size;          /* CPUs in the universe. */
    int node_count;             /* Nodes that hold ranks of this job. */
    int local_rank, local_size; /* Among the job's ranks on this node, in rank order. */
    int node;                   /* The K of nK. */
    const char *host;           /* This node's name. */
    bool crowded;     /* The node's ranks outnumber the cores that affinity and quota leave them. */
    int crowded_cpus; /* How many CPUs they have together if so, and otherwise 0. */
    int patience_s;   /* How long a silent host is waited for: liblam/protocol/patience.h. */
    bool checked, profiled;    /* mpirun's --check and --profile. */
    int timeline_events;       /* How many a profile keeps for a timeline. */
    int64_t profile_origin_ns; /* See liblam/protocol/profile.h. */
    bool tolerant;             /* mpirun --ft: the job outlives its ranks. */
    /* Its image may be restored elsewhere, so it shares with other ranks only what it must. */
    bool movable;
    bool first_crowded; /* If so, `crowded` as it was before any such move. */
    pid_t pid;
    struct lam_record *record; /* The first of LAM_MOST_ENGINES. Private in a singleton. */
};

/* Joins the job that started this process, or else makes it a singleton with no daemon. Fails if
 * a launcher that we cannot talk to started it. The identity lasts as long as the process. Call it
 * again to reopen MPI, which fails if a later program has taken the rank (liblam/protocol/round.h).
 */
const struct lam_identity *lam_runtime_join(bool for_session, struct lam_error *error);

/* A rank may end without having used MPI, unless another waits for it. After the first of these
 * calls, which is MPI_Init's, the job fails if any rank ends without making that call too. After
 * the second it fails if `rank` ends without having joined. Other launchers cannot be told. */
int lam_runtime_expect_all(struct lam_error *error);
int lam_runtime_expect(int rank, struct lam_error *error);

/* Fails, with a text that names `feature`, if another launcher than ours started the job. A
 * singleton passes, since it can get a daemon (liblam/rank/dynamic.h). */
int lam_runtime_require_lamd(const char *feature, struct lam_error *error);

/* The node that holds a rank of this job, and its local rank there. No message is exchanged. */
int lam_runtime_node_of(int rank);
int lam_runtime_local_rank_of(int rank);

/* The node that held a rank before the job was ever moved. Collectives choose their algorithms by
 * this, so that all ranks agree across a checkpoint, and sums are rounded as before it. */
int lam_runtime_first_node_of(int rank);

struct lam_share {
    enum lam_shared_part part;
    size_t wished_bytes, least_bytes; /* Every rank of the node gives the same. */
    bool wants_semaphores;

    /* The answer. */
    void *memory;
    size_t bytes, mapped_bytes; /* The second has a segment's mark too. */
    int semaphores;             /* A set with a zeroed semaphore for each local rank, or -1. */
};

enum { LAM_NO_SHARED_MEMORY = -2 };

/* Maps the job's shared memory on this node, once, and as much as the limits allow. The daemon
 * makes it for the first rank that asks, and removes it when the job ends. It starts as zeros, and
 * its pages cost nothing until touched. Semaphores come only with a System V segment of a daemon's.
 *
 * Returns LAM_NO_SHARED_MEMORY if no rank of the node gets any, and -1 if this one cannot have what
 * the others have. Either way the error names the limit in the way. */
int lam_runtime_share(struct lam_share *share, struct lam_error *error);

/* Whether the rank may open more transports than those that it started with. Under a limit on ports
 * or address space they would take what the job needs. Only our own launcher can serve them, and
 * a checkpoint of images can detach only the first. */
bool lam_runtime_allows_side_engines(void);

/* A segment of this rank's own, as from lam_segment_create(). If the rank is killed while it makes
 * one, the daemon removes it. */
void *lam_runtime_create_segment(size_t bytes, int64_t *ticket, struct lam_error *error);

/* Opens a nonblocking TCP listener within the user's interface and port settings, and gives the
 * address at which the other nodes reach it: loopback if the universe has just this node. */
int lam_runtime_listen(struct sockaddr_storage *address, struct lam_error *error);

enum { LAM_RUNTIME_VALUE_MAX = 1024 };

/* Publishes a value under this rank's name. It does not wait for the daemon. */
int lam_runtime_put(const char *key, const void *value, size_t bytes, struct lam_error *error);

/* Every rank calls this once, after its modules have started and before any of them calls
 * lam_runtime_get(). Under another launcher it waits for all ranks, settles `crowded`, and is the
 * last moment at which a put reaches the others. */
int lam_runtime_commit(struct lam_error *error);

/* Waits until `owner`, of any job in the universe, has published `key`, and returns the value's
 * length. Fails if the owner has ended without doing so. */
long lam_runtime_get(struct lam_name owner, const char *key, void *value, size_t room,
                     struct lam_error *error);

/* The same, but it returns 0 if the owner has yet to publish the key. */
long lam_runtime_peek(struct lam_name owner, const char *key, void *value, size_t room,
                      struct lam_error *error);

/* Enters a barrier over the whole job, and returns at once. `fence_done` follows. */
int lam_runtime_fence(struct lam_error *error);

/* Says whether this process has MPI open, so that leaving now would be leaving early. It is true
 * after lam_runtime_join(). It does not wait for the daemon. */
void lam_runtime_set_active(bool active);

/* Whether the daemon is still starting this node's ranks: the last one has not joined. */
bool lam_runtime_is_starting(void);

/* Ends the job with `status`. mpirun prints the first such reason after the rank's name, and a
 * singleton prints its own. Works before lam_runtime_join() too. */
_Noreturn void lam_runtime_abort(int status, const char *reason);

/* Gives mpirun a note (liblam/protocol/note.h), and destroys it. It arrives before the rank's end
 * does. */
void lam_runtime_note(struct lam_wire *note);

/* Has this node's daemon run lamtrace, with its name as the first of the words, and waits. Returns
 * the output for the caller to free, or NULL if there is no daemon or no lamtrace. */
char *lam_runtime_trace(const char **words);

/* The value of LAM_ENV_CHECKPOINTS or LAM_ENV_RESTART, or NULL if it does not apply to this
 * process. */
const char *lam_runtime_checkpoint_path(const char *variable);

/* Ends the job, because the checkpoint that it is restoring is no good. mpirun then tries the one
 * before. */
_Noreturn void lam_runtime_reject_checkpoint(const char *reason);

/* For the handler of a fatal signal: waits while the daemon reads the calling thread's stack. */
void lam_runtime_report_crash(void);

/* What the daemon tells or asks a rank. All run inside lam_runtime_serve(). */
struct lam_runtime_events {
    void (*fence_done)(void);
    /* Fills in a zeroed snapshot, for the caller to destroy. */
    void (*examine)(const struct lam_query *query, struct lam_snapshot *snapshot);
    void (*notice)(const struct lam_notice *notice); /* See liblam/rank/survival.h. */
    void (*freeze)(void);                            /* See liblam/protocol/freeze.h. */
};

/* The rank's helper thread calls lam_runtime_serve() whenever this descriptor is readable. It is -1
 * in a singleton, whose fence is then the caller's to skip. The calls above that wait for an answer
 * do not depend on the helper, which may not exist yet or may be waiting for their caller. */
int lam_runtime_descriptor(void);

/* Handles what has arrived, without waiting for more. If the daemon is gone, ends the process. */
void lam_runtime_serve(const struct lam_runtime_events *events);
