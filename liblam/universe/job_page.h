/* The job page: the memory that a daemon shares with the ranks of one job on its node.
 *
 *   | struct lam_job_page | an entry per local rank | a place per rank of the job |
 *
 * The daemon fills in all but the entries before any rank starts. So joining takes one message,
 * whatever the job's size, and the node holds one copy of the job's layout. */
#pragma once

#include "liblam/protocol/freeze.h"
#include "liblam/protocol/port.h"
#include "liblam/protocol/record.h"
#include "liblam/universe/universe.h"
#include "liblam/util/descriptors.h"

/* Only its rank writes to an entry, but for `may_die`, `wrapped`, `given` and the orders of
 * `freeze`, and the daemon between two rounds. */
struct lam_rank_entry {
    _Alignas(128) struct lam_record records[LAM_MOST_ENGINES];
    _Atomic uint32_t phase;  /* enum lam_phase */
    _Atomic int round;       /* See liblam/protocol/round.h. */
    _Atomic int segment_key; /* See lam_segment_create(). */
    atomic_bool initialized; /* It has called MPI_Init, and not only opened sessions. */
    atomic_bool may_die;     /* The daemon has read the stack of a rank that has crashed. */
    atomic_bool wrapped;     /* The MPI program is not the process that the daemon started. */
    _Atomic int64_t ticket;  /* See lam_runtime_ticket_of(). */
    struct lam_freeze freeze;
    size_t given_count; /* In a movable job: what the daemon has started the rank with. */
    struct lam_given_descriptor given[LAM_MOST_GIVEN];
};

struct lam_place {
    int32_t node, local_rank;
};

struct lam_job_page {
    int32_t size, local_size, node_count, universe_size;
    int32_t leader;       /* The id of mpirun's node. */
    int32_t crowded_cpus; /* As in struct lam_identity. */
    int32_t patience_s;   /* Likewise. */
    int32_t checked, profiled, tolerant, movable;
    int32_t timeline_events;
    int64_t profile_origin_ns;
    atomic_bool held;          /* As in struct lam_job. The daemon clears it. */
    union lam_address address; /* Where ranks listen. */
    struct lam_ports ports;
    char host[LAM_HOST_BYTES];
    char parent_port[LAM_PORT_BYTES];
    struct lam_rank_entry entries[];
};

static inline size_t lam_job_page_bytes(int size, int local_size)
{
    return sizeof(struct lam_job_page) + local_size * sizeof(struct lam_rank_entry) +
           size * sizeof(struct lam_place);
}

static inline struct lam_place *lam_job_page_places(struct lam_job_page *page)
{
    return (struct lam_place *)&page->entries[page->local_size];
}
