/* What a rank shows of itself: the status record that mpitask prints, and the description of an
 * unmatched message that mpimsg prints. Neither holds a value of any MPI ABI. */
#pragma once

#include "liblam/util/python.h"

#include <stdatomic.h>
#include <stdint.h>

enum { LAM_RECORD_NAME = 32 }; /* Names are cut to fit, and always end with a NUL. */

/* Special peers and tags. */
enum { LAM_RECORD_ANY = -1, LAM_RECORD_NONE = -2 };

enum lam_record_state {
    LAM_RECORD_RUNNING, /* Not waiting in MPI; `wait` is stale. */
    LAM_RECORD_WAITING,
    LAM_RECORD_FINALIZED,
};

/* The call that a rank waits in. */
struct lam_record_wait {
    char call[LAM_RECORD_NAME];     /* "MPI_Recv" */
    char comm[LAM_RECORD_NAME];     /* "MPI_COMM_WORLD", the user's name, "#7", or empty */
    char datatype[LAM_RECORD_NAME]; /* "MPI_INT", the user's name, "derived", or empty */
    int64_t count, bytes;           /* Meaningful if `datatype` is not empty. */
    int32_t comm_rank, comm_size;   /* The waiting rank's place in the communicator. */
    int32_t peer, peer_world_rank;  /* The root, in a collective. */
    int32_t tag;
    int32_t collective; /* 0 or 1 */
    uint64_t context;   /* The communicator's id, which all its members share. */
    uint64_t site;      /* The rank's number for the call site, or 0 until the wait sleeps. */
};

/* Messages, and bytes of their data, that went through one transport. */
struct lam_record_traffic {
    char name[8]; /* "self", "usysv", "tcp"; empty if the row is unused. */
    _Atomic uint64_t sent_messages, sent_bytes, received_messages, received_bytes;
};

enum { LAM_RECORD_TRANSPORTS = 3 };

/* A rank's first engine, and its side engines: see rpi/engine/siblings.h. */
enum { LAM_MOST_ENGINES = 9 };

/* The node's shared memory comes in parts, so that a job without side engines maps none for them.
 */
enum lam_shared_part { LAM_FOR_FIRST_ENGINE, LAM_FOR_SIDE_ENGINES, LAM_SHARED_PARTS };

/* One for each engine of a rank, in memory that it shares with its daemon, which adds them up. Only
 * the rank writes. `version` is odd while `wait` changes: a reader copies `wait` between two equal,
 * even readings, and gives up after a few tries, since the rank may be stopped. */
struct lam_record {
    _Atomic uint32_t version;
    _Atomic uint32_t state; /* enum lam_record_state */
    struct lam_record_wait wait;
    char rpi[8]; /* The selected module. */
    struct lam_record_traffic traffic[LAM_RECORD_TRANSPORTS];
    _Atomic uint64_t meeting; /* Changes with each collective in shared memory. */

    /* Times are those of the node's monotonic clock. No call that is brief reads it. */
    _Atomic int64_t waiting_since_ms; /* 0 unless a wait has come to sleep. */
    _Atomic int64_t moved_ms;         /* When the helper last saw the traffic change. */
    /* While calls are timed: the time in those that have returned, and the start of the one that
     * has not, or 0. */
    _Atomic int64_t timed_ns, entered_ns;

    struct lam_python python; /* For reading the stacks of a rank in Python. */

    char gap[128]; /* Keeps the records of two threads out of one cache line. */
};

/* How to read the items of a message. Their size is its bytes over its count. */
enum lam_notation { LAM_AS_BYTES, LAM_AS_SIGNED, LAM_AS_UNSIGNED, LAM_AS_REAL, LAM_AS_TEXT };

/* A message that has reached a rank and that no receive has matched. */
struct lam_record_message {
    char comm[LAM_RECORD_NAME];
    char datatype[LAM_RECORD_NAME]; /* The basic type, or "MPI_BYTE" for a mixture. */
    int64_t count;                  /* Of `datatype`. */
    uint64_t bytes;
    uint64_t context;
    int64_t age_s;     /* To within a second or so. */
    uint64_t sequence; /* Counts the receiver's unexpected messages, from 0. */
    int32_t source, source_world_rank;
    int32_t dest; /* The receiver's rank in the communicator; NONE if it has not made that yet. */
    int32_t tag;  /* NONE in a collective. */
    int32_t collective;
    int32_t notation; /* enum lam_notation */
};
