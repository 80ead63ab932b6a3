/* Piggybacks. A piggyback is a message of its own, in LAM_LANE_CHECK, that goes along with a send
 * or a collective and says what the call meant. Its receiver compares it with its own call. */
#pragma once

#include "liblam/protocol/site.h"
#include "libmpi/check/signature.h"
#include "libmpi/p2p/p2p.h"

/* Each sort of piggyback has a range of tags. */
enum { LAM_PIGGYBACK_TAGS = 1 << 29 };

enum lam_piggyback_sort {
    LAM_PIGGYBACK_OF_MEETING = 0,
    LAM_PIGGYBACK_OF_EDGES = LAM_PIGGYBACK_TAGS,
    LAM_PIGGYBACK_OF_MESSAGE = 2 * LAM_PIGGYBACK_TAGS,
    LAM_PIGGYBACK_OF_PARTITIONS = 3 * LAM_PIGGYBACK_TAGS,
};

static inline int lam_piggyback_tag(enum lam_piggyback_sort sort, uint32_t number)
{
    return (int)(sort + number % LAM_PIGGYBACK_TAGS);
}

/* Sends a copy of the bytes, and does not wait. */
void lam_piggyback_send_bytes(const void *bytes, size_t count, struct lam_envelope envelope,
                              int process);

/* Runs `on_done` now if the transfer is done, and otherwise once it is. */
void lam_piggyback_follow(struct lam_transfer *transfer, void (*on_done)(struct lam_transfer *));

/* That of a point-to-point message. */
struct lam_piggyback {
    struct lam_site site;
    struct lam_amount data;
    int32_t tag;
    char comm[LAM_RECORD_NAME];
};

/* Describes the current call, which moves `bytes` of a type. */
struct lam_piggyback lam_piggyback_make(const struct lam_type *type, int64_t bytes, int tag,
                                        const struct lam_comm *comm);

void lam_piggyback_send(const struct lam_piggyback *piggyback, struct lam_route to,
                        const struct lam_comm *comm);

typedef void lam_piggyback_compare(const struct lam_piggyback *theirs,
                                   const struct lam_piggyback *ours);

/* Receives a piggyback, and compares it with `ours` whenever it has come. */
void lam_piggyback_receive(const struct lam_piggyback *ours, const struct lam_envelope *wanted,
                           int process, lam_piggyback_compare *compare);
