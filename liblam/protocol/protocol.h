/* The messages of the runtime. Each comment lists a message's fields, then what answers it.
 * Nodes are named by their ids, the K of nK. Any change here needs a new LAM_PROTOCOL_VERSION. */
#pragma once

#include "liblam/util/error.h"

#include <stdint.h>

enum { LAM_PROTOCOL_VERSION = 4 };

/* The first bytes on every connection. Their layout is the same in all versions. */
struct lam_greeting {
    char magic[5];
    uint8_t version, little_endian, word_bytes;
};

struct lam_greeting lam_greeting_ours(void);

/* Fails, saying what differs, unless the other end speaks as we do. */
int lam_greeting_check(const struct lam_greeting *theirs, struct lam_error *error);

enum lam_message_type {
    /* From a daemon, to close a request. These two keep their numbers in all versions. */
    LAM_REPLY,
    LAM_REFUSAL, /* text */

    /* From any client. */
    LAM_DESCRIBE, /* -> struct lam_universe */
    LAM_ASK,  /* service, node count (0: all), ids, question -> each LAM_ANSWER, an empty reply */
    LAM_HALT, /* whether the whole universe halts, or just this node; the connection closes */
    LAM_RELEASE,         /* -> empty. From whoever started the daemon, which may now outlive it. */
    LAM_GET_BOOT_CONFIG, /* -> struct lam_boot_config, with the nodes as they are now */
    LAM_CLAIM_STAGING,   /* -> a staging area that lasts as long as the connection, or its run */
    LAM_ANSWER,          /* To the client: node, success, then the answer or else a text. */

    /* From mpirun. */
    LAM_TRY_ATTRIBUTES,  /* struct lam_attributes -> the names of those that ranks cannot get */
    LAM_PASS_DESCRIPTOR, /* its number, and passes it -> empty. Before LAM_RUN, in rising order. */
    LAM_RUN,             /* struct lam_job -> the next group of messages, or a refusal */
    LAM_INPUT,           /* bytes for ranks, none at the end; one for each LAM_INPUT_WANTED */
    LAM_SIGNAL,          /* signal, whether the ranks are now expected to end */
    LAM_STOP,            /* status, reason, whether the ranks get their grace: ends the run */

    /* To mpirun. */
    LAM_STARTED,      /* job: every rank of it runs */
    LAM_INPUT_WANTED, /* (nothing) */
    LAM_OUTPUT,       /* job, rank, descriptor (1 or 2), bytes, whether spawned, node, host */
    LAM_RANK_ENDED,   /* job, struct lam_rank_end */
    LAM_ENDED,        /* status, reason (empty on success), whether on purpose. The run is gone. */

    /* From a rank. */
    LAM_RECALL_VARIABLES, /* -> NAME=VALUE for each of ours that the sender's rank was given */
    LAM_JOIN, /* job, rank -> appnum, or -1 if taken; passes the job page and the event socket */
    /* enum lam_shared_part, bytes wished for, least bytes, lam_segment_budget(), whether semaphores
     * are wanted, IPC namespace, argv[0] -> one of these:
     *     bytes, a segment's ticket, the id of a semaphore set
     *     bytes, and passes a file
     *     0, why the node has no shared memory */
    LAM_SHARE,
    LAM_EXPECT_ALL, /* (nothing) */
    LAM_EXPECT,     /* rank -> empty */
    LAM_PUT,        /* key, bytes */
    LAM_FENCE,      /* (nothing) */
    LAM_ABORT,      /* job, rank, status, reason -> empty */

    /* On a rank's event socket. */
    LAM_FENCE_DONE,
    LAM_EXAMINE,  /* serial, struct lam_query -> LAM_SNAPSHOT */
    LAM_SNAPSHOT, /* serial, struct lam_snapshot */

    /* To a daemon that is starting, on its standard input. */
    LAM_CONFIGURE, /* struct lam_boot_config -> empty, once it has joined its parent */

    LAM_CRASHED, /* On a rank's event socket: the thread that got a fatal signal, and its struct
                    lam_python. */
    LAM_NOTE,    /* From a rank: a note -> empty. To mpirun: job, note. */
    /* From a rank: struct lam_notice, its members -> empty. On its event socket: the notice. */
    LAM_NOTICE,

    LAM_CHECKPOINTED, /* From mpirun: the ticket of a note, success, the path or else the reason */
    LAM_FREEZE,       /* On a rank's event socket: see liblam/protocol/freeze.h. */
    LAM_DELAYED, /* To a command, among the answers to LAM_ASK: a text that explains the wait */

    LAM_MESSAGES
};

/* What LAM_ASK can ask of each node. */
enum lam_service {
    LAM_SERVICE_PING,   /* anything -> the same */
    LAM_SERVICE_JOBS,   /* -> job, size, command for each job whose mpirun is on the node */
    LAM_SERVICE_TASKS,  /* struct lam_query -> struct lam_task, bytes (a snapshot) per rank */
    LAM_SERVICE_TRACE,  /* the command line of lamtrace -> what it prints */
    LAM_SERVICE_CLEAN,  /* -> empty, once the jobs whose mpirun is on the node are gone */
    LAM_SERVICE_LISTEN, /* -> struct lam_contact */
    LAM_SERVICE_COMMIT, /* -> empty. The boot has succeeded. */
    LAM_SERVICE_LEAVE,  /* node -> empty, once that node's daemon has left the universe */
    /* job, rank, key, the job's leader or -1, whether to wait for the value -> bytes; empty if the
     * rank is elsewhere */
    LAM_SERVICE_GET,
    LAM_SERVICE_SPAWN,     /* parent job, struct lam_job -> job */
    LAM_SERVICE_PUBLISH,   /* job, name, port -> empty */
    LAM_SERVICE_UNPUBLISH, /* name, port -> 1; empty if it was not published here */
    LAM_SERVICE_LOOKUP,    /* name -> port; empty if it is not published here */
    LAM_SERVICE_FETCH,     /* path, offset -> bytes; none at the end of the file */
    LAM_SERVICE_STORE, /* staging area, name, offset, bytes -> empty. Adds to a shipped program. */
    LAM_SERVICE_DISCARD,    /* staging area -> empty */
    LAM_SERVICE_SIGNAL,     /* job, signal -> empty. Only the node of the job's mpirun acts. */
    LAM_SERVICE_CHECKPOINT, /* job, whether to stop it -> path; empty but from the job's leader */
    LAM_SERVICE_LOG,        /* -> the lines of the daemon's log */
    /* mpirun's node, its cpu_set_t, struct lam_policy -> for each enum lam_level, as an int, how
     * many such objects the job could use */
    LAM_SERVICE_COUNT_OBJECTS,
    LAM_SERVICE_CLOCK, /* -> lam_clock_ns() */
    /* job -> for each rank that runs: rank, whether it has started MPI, pid, host, executable */
    LAM_SERVICE_PROCESSES,
    LAM_SERVICES
};

/* How far a rank has come with MPI. */
enum lam_phase { LAM_PHASE_OUTSIDE, LAM_PHASE_ACTIVE, LAM_PHASE_FINALIZED };

struct lam_rank_end {
    int32_t rank, node, pid;
    int32_t wait_status;
    int32_t phase;       /* enum lam_phase */
    int32_t initialized; /* As in struct lam_rank_entry. */
};

/* What a daemon tells each rank through its environment. */
#define LAM_ENV_SESSION "LAM_JOB_SESSION"
#define LAM_ENV_JOB "LAM_JOB_ID"
#define LAM_ENV_RANK "LAMRANK"
#define LAM_ENV_SIZE "LAMWORLD"

/* A daemon keeps the path of its session in a file in memory that has this name. */
#define LAM_SESSION_FILE "lamina-session"

/* A daemon gives its ranks' output streams this F_SETSIG, which has no effect without O_ASYNC. It
 * stays with them in a container that hides both the variables and the daemon. */
enum { LAM_OUTPUT_MARK = 59 };

/* What `mpirun -initial-errhandler`, or a spawn's info, tells the library. */
#define LAM_ENV_ERRHANDLER "LAM_MPI_INITIAL_ERRHANDLER"

/* What `mpirun --abi` tells the daemons. As a variable it reaches spawned programs too. */
#define LAM_ENV_ABI "LAM_MPI_ABI"
