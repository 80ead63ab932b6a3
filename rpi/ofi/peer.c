/* A peer's beginning and end. */
#include "rpi/ofi/peer.h"

#include "liblam/util/memory.h"

/* How long the last word waits for its completion. That may never come, since the peer may end as
 * soon as it has the word. */
enum { LINGER_MS = 1500 };

struct ofi_peer *lam_ofi_peer_create(struct lam_ofi *ofi, int rank)
{
    struct ofi_peer *peer = lam_allocate(1, sizeof *peer);
    peer->rank = rank;
    peer->pass_in = lam_ofi_pass(&ofi->secret, rank);
    lam_list_init(&peer->refused);
    lam_list_init(&peer->early);
    lam_list_append(&ofi->packets.peers, &peer->member);
    return ofi->packets.by_rank[rank] = peer;
}

void lam_ofi_peer_resolve(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    peer->resolved = lam_ofi_resolve(ofi, peer->rank, &peer->address, &peer->pass_out) == 0;
    if (!peer->resolved)
        lam_ofi_lose(ofi, peer, true);
}

void lam_ofi_lose(struct lam_ofi *ofi, struct ofi_peer *peer, bool unreachable)
{
    peer->lost = true;
    ofi->engine->lose(ofi->engine, peer->rank, unreachable);
}

void lam_ofi_forget(void *instance, int rank)
{
    lam_ofi_peer_of(instance, rank)->lost = true;
}

bool lam_ofi_has_parted(const struct ofi_peer *peer)
{
    if (peer->lost || peer->state == UNMET)
        return true;
    if (peer->state != PARTED || peer->word_due != FRAME || peer->buffers_with_data > 0)
        return false;
    return peer->buffers_with_words == 0 ||
           (lam_list_empty(&peer->refused) && peer->silent_ms >= LINGER_MS);
}
