/* What a rank tells of itself when it is asked. Its helper thread answers under the engine's lock,
 * so a snapshot shows one moment. All ranks here are those of the job, not of a communicator. */
#pragma once

#include "liblam/protocol/checkpoint.h"
#include "liblam/protocol/record.h"
#include "liblam/protocol/site.h"
#include "liblam/protocol/wire.h"

enum lam_query_part {
    LAM_QUERY_NEEDS = 1,    /* The long waits, and what could end them. */
    LAM_QUERY_COUNTERS = 2, /* Flows and communicators. */
    LAM_QUERY_MESSAGES = 4,
    LAM_QUERY_CONTENTS = 8,      /* Of the message with the query's `sequence`. */
    LAM_QUERY_REQUESTS = 16,     /* And epochs, which also come with the needs. */
    LAM_QUERY_TIMING = 32,       /* Has the rank time its calls for the query's `timing_ms`. */
    LAM_QUERY_CHECKPOINT = 64,   /* Has it carry out `directive`, and report in the contents. */
    LAM_QUERY_PROFILE = 1 << 10, /* Has it send mpirun its profile so far. */
    /* With the needs: the polling loops that were seen since the last such query. */
    LAM_QUERY_POLLS = 1 << 11,
    LAM_QUERY_FREEZE = 1 << 16, /* The daemon answers this one itself: see freeze.h. */
};

/* With no part, no rank is asked, and the daemons only copy the status records. */
struct lam_query {
    uint64_t job;     /* 0 is every job. */
    int64_t parts;    /* enum lam_query_part */
    int64_t least_ms; /* If not 0, ask only the ranks that have waited so long. */
    int64_t limit;    /* On messages and on requests. */
    int64_t sequence, content_bytes;
    int64_t timing_ms;
    struct lam_cr_directive directive;
    int64_t freeze_order; /* 0 only asks for the reports. */
};

struct lam_rank_span {
    int32_t first, last;
};

enum lam_need_kind {
    LAM_NEED_UNKNOWN, /* Anything might meet it. */
    LAM_NEED_RECEIVE, /* One of the ranks must send. */
    LAM_NEED_SEND,    /* The rank must receive. */
    LAM_NEED_MEETING, /* Each of the ranks must come to the meeting `number` of `context`. */
    LAM_NEED_FENCE,   /* Each of the ranks must enter its fence `number`. */
    LAM_NEED_PARTS,   /* Only the needs in the background can meet it. */
    LAM_NEED_POST,    /* The rank must call MPI_Win_post. */
    LAM_NEED_COMPLETE,
    LAM_NEED_LOCK, /* Whoever holds the lock on the rank's part of the window must give it up. */
};

/* Why a send waits for its receive. */
enum lam_send_hold { LAM_HOLD_SYNCHRONOUS, LAM_HOLD_LONG, LAM_HOLD_CREDIT, LAM_HOLD_CHECK };

enum { LAM_NO_WAIT = -1 };

struct lam_need {
    int32_t kind; /* enum lam_need_kind */
    int32_t wait; /* Its index among the snapshot's, or LAM_NO_WAIT in the background. */
    /* The engine acts when this is met, as in a nonblocking collective, whatever the wait is. */
    int32_t background;
    int32_t first_span, span_count; /* The ranks. */
    int32_t tag;                    /* NONE unless the program chose it. */
    int32_t hold;                   /* enum lam_send_hold */
    int32_t exclusive;              /* Of a lock. */
    uint64_t context, number;
    uint64_t bytes; /* Of a send. */
    char comm[LAM_RECORD_NAME];
};

/* Messages and replies between this rank and another, modulo 2^32. */
struct lam_flow {
    int32_t rank;
    uint32_t sent, arrived;
};

/* How many collectives the rank has begun on a communicator. */
struct lam_tally {
    uint64_t context, collectives;
};

enum lam_request_sort { LAM_SORT_SEND, LAM_SORT_RECEIVE, LAM_SORT_COLLECTIVE, LAM_SORT_OTHER };

/* A request that the program has yet to complete. */
struct lam_open_request {
    struct lam_record_wait about; /* Without a call or a site. */
    int32_t sort;                 /* enum lam_request_sort */
    int32_t done;
};

enum lam_epoch_sort {
    LAM_OPEN_FENCE,
    LAM_OPEN_ACCESS,
    LAM_OPEN_EXPOSURE,
    LAM_OPEN_UNCHECKED_LOCK,
    LAM_OPEN_SHARED_LOCK,
    LAM_OPEN_EXCLUSIVE_LOCK,
};

/* An epoch of a window, as far as it concerns some ranks. A lock is listed once it is granted. */
struct lam_open_epoch {
    uint64_t context;
    struct lam_rank_span ranks;
    int32_t sort; /* enum lam_epoch_sort */
    char window[LAM_RECORD_NAME];
};

/* Why a rank may proceed, whatever it needs. */
enum lam_excuse {
    LAM_EXCUSE_NONE,
    LAM_EXCUSE_RUNNING,
    LAM_EXCUSE_THREADS,
    LAM_EXCUSE_MOVING,
    /* Nothing in it computes, but a loop that polls might give up, or a thread that sleeps wake. */
    LAM_EXCUSE_UNPROVED,
};

/* A thread that has long been in one call, or that does nothing but poll. */
struct lam_thread_wait {
    struct lam_record_wait about;
    struct lam_site site;
    int32_t needs_all; /* It needs all of its needs, and not just one. */
    int32_t polls;
};

struct lam_snapshot {
    struct lam_standing {
        int32_t excuse;   /* enum lam_excuse */
        int32_t sleepers; /* Threads outside MPI that sleep with no timeout. */
        int64_t tolerant; /* The job runs under mpirun --ft. */
        int64_t job_size;
        uint64_t wait;    /* Counts the rank's long waits. */
        uint64_t fences;  /* That it has entered. */
        uint64_t threads; /* Changes when a thread outside MPI runs, if that is of account. */
    } standing;
    struct lam_thread_wait *waits; /* If any is in a collective, the first is. */
    struct lam_need *needs;
    struct lam_rank_span *spans;
    struct lam_flow *flows; /* By rising rank. */
    struct lam_tally *tallies;
    struct lam_rank_span *members; /* Of the first wait's collective. */
    struct lam_record_message *messages;
    struct lam_open_request *requests;
    struct lam_open_epoch *epochs;
    char *contents;
    int need_count, span_count, flow_count, tally_count, member_count, message_count, request_count;
    int wait_count, epoch_count;
    size_t content_bytes;
};

/* A snapshot that has been read lasts as long as its message. */
void lam_snapshot_code(struct lam_wire *wire, struct lam_snapshot *snapshot);

/* For one whose arrays came from malloc(). */
void lam_snapshot_destroy(struct lam_snapshot *snapshot);
