/* What an instance keeps for each rank that it talks with. */
#pragma once

#include "rpi/ofi/endpoint.h"

/* Of a packet. GOODBYE and FAREWELL are words (packet.h), and the last two are probes (watch.h). */
enum lam_ofi_kind { FRAME, GOODBYE, FAREWELL, PING, PONG };

struct ofi_peer {
    int rank;
    fi_addr_t address;
    uint64_t pass_out, pass_in;
    bool resolved, lost;
    bool reached; /* A send to it has completed. */
    enum { UNMET, TALKING, LEAVING, PARTED } state;
    struct lam_list member; /* Of `peers`. */

    uint32_t sent;
    int buffers, buffers_with_data, buffers_with_words;
    struct lam_list refused;               /* Buffers, in order. */
    enum lam_ofi_kind word_due, probe_due; /* FRAME for none. */
    bool stalled;
    struct lam_list stall; /* Of `stalls`. */

    uint32_t received;
    struct lam_list early;

    /* For the watch. */
    uint32_t confirmed; /* How many packets it is known to have taken. */
    int reads;          /* Unfinished ones, of its memory. */
    bool awaited;       /* At the last look, and it has not been heard since. */
    int64_t silent_ms;
    int64_t answered_ms; /* How far into the silence it last answered, but took nothing more. */
    int send_error;      /* The last since it was heard, or 0. */
    bool may_be_away;    /* It may have closed MPI, and then answers nothing until it opens it. */
};

struct ofi_peer *lam_ofi_peer_create(struct lam_ofi *ofi, int rank);

static inline struct ofi_peer *lam_ofi_peer_of(struct lam_ofi *ofi, int rank)
{
    struct ofi_peer *peer = ofi->packets.by_rank[rank];
    return LAM_LIKELY(peer) ? peer : lam_ofi_peer_create(ofi, rank);
}

void lam_ofi_peer_resolve(struct lam_ofi *ofi, struct ofi_peer *peer);

/* Finds the peer's address at the first need. Returns false if the peer is lost. */
static inline bool lam_ofi_is_usable(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    if (LAM_UNLIKELY(!peer->resolved && !peer->lost))
        lam_ofi_peer_resolve(ofi, peer);
    return !peer->lost;
}

/* Gives up on a peer, as the engine's lose() does. */
void lam_ofi_lose(struct lam_ofi *ofi, struct ofi_peer *peer, bool unreachable);

/* Whether this process could end now, for all that the peer needs of it. */
bool lam_ofi_has_parted(const struct ofi_peer *peer);

/* An operation of rpi.h. */
void lam_ofi_forget(void *instance, int rank);
