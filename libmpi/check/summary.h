/* What a rank says of its call at a meeting (coll/meeting.h), and how the summaries of all ranks
 * are compared.
 *
 * Each member of the communicator has a seat. In an intracommunicator that is its rank. In an
 * intercommunicator the seats of one group follow those of the other. */
#pragma once

#include "liblam/protocol/site.h"
#include "libmpi/check/signature.h"
#include "libmpi/coll/meeting.h"

struct lam_seating {
    int count;
    int second_group;       /* The first seat of that group, or `count` if there is none. */
    int own, local, remote; /* This rank's seat, and that of rank 0 in each of comm's groups. */
};

struct lam_seating lam_seating_of(const struct lam_comm *comm);

/* Witnesses that are no seat: the first rank that has a value, in this rank's group or in both. */
enum { LAM_WITNESS_IN_GROUP = -1, LAM_WITNESS_ANYWHERE = -2 };

/* An argument that must have the same value in a witness. */
struct lam_claim {
    char subject[32]; /* "roots". Empty if the rank makes no such claim. */
    char shown[64];   /* The value, or its start. */
    uint64_t hash;    /* Of all of it. */
    int32_t witness;
};

/* A block that goes from one seat to another, as one of those sees it. A block that no edge
 * describes is empty. */
struct lam_edge {
    int32_t from, to;
    int32_t number; /* Neighbours may exchange several. */
    struct lam_amount amount;
};

enum lam_side { LAM_SENT, LAM_EXPECTED, LAM_SIDES };

/* Where the blocks of a call may differ, they are edges, which travel apart from the summary. */
struct lam_call_summary {
    struct lam_site site;
    char comm[LAM_RECORD_NAME];
    struct lam_claim claims[LAM_MOST_AGREED];
    struct lam_amount each[LAM_SIDES]; /* Of equal blocks. A side with none has negative bytes. */
    int32_t edge_counts[LAM_SIDES];
    int32_t edges_tag;
    int32_t bare_edges; /* They are those of a new topology, and carry no data. */
};

static inline size_t lam_summary_edge_count(const struct lam_call_summary *summary)
{
    return (size_t)summary->edge_counts[LAM_SENT] + (size_t)summary->edge_counts[LAM_EXPECTED];
}

/* Describes the current call. Returns its edges, with those that it sends first, for free(). */
struct lam_edge *lam_summary_make(struct lam_call_summary *summary,
                                  const struct lam_meeting *meeting);

/* Reports the first difference among the ranks, if there is one. Both arrays go by seat. */
void lam_summaries_compare(const struct lam_call_summary *summaries, struct lam_edge *const *edges,
                           struct lam_seating seating);
