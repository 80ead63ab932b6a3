/* Piggybacks. A piggyback is a message of its own, in LAM_LANE_CHECK, that goes along with a send
 * or a collective and says what the call meant. Its receiver compares it with its own call. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "libmpi/p2p/p2p.h"

/* Piggybacks have three ranges of tags, each of this length. */
enum { LAM_PIGGYBACK_TAGS = 1 << 29 };

/* Where the ranges start. */
enum {
    LAM_PIGGYBACK_OF_COLLECTIVE = 0,
    LAM_PIGGYBACK_OF_PERSISTENT = LAM_PIGGYBACK_TAGS,
    LAM_PIGGYBACK_OF_MESSAGE = 2 * LAM_PIGGYBACK_TAGS,
};

struct lam_piggyback {
    struct lam_site site;
    uint64_t signature;
    int64_t bytes;           /* Negative if ranks may differ. */
    int32_t kind, root, tag; /* Those that the call has. */
    char data[64];           /* "25 MPI_INT" */
    char op[LAM_RECORD_NAME];
    char comm[LAM_RECORD_NAME];
};

/* Describes the current call, which moves `bytes` of a type, which may be NULL. */
struct lam_piggyback lam_piggyback_make(const struct lam_type *type, int64_t bytes,
                                        const struct lam_comm *comm);

void lam_piggyback_send(const struct lam_piggyback *piggyback, struct lam_route to,
                        const struct lam_comm *comm);

typedef void lam_piggyback_compare(const struct lam_piggyback *theirs,
                                   const struct lam_piggyback *ours);

/* Receives a piggyback and compares it with `ours`. With `wait`, it does so before it returns.
 * Otherwise it does so whenever the piggyback has come. */
void lam_piggyback_receive(const struct lam_piggyback *ours, const struct lam_envelope *wanted,
                           int process, lam_piggyback_compare *compare, bool wait);
