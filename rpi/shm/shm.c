/* Opens and closes an instance, keeps its doorbell and its peers, and hands direct copies on. */
#include "rpi/shm/shm.h"

#include "rpi/shm/peer.h"

#include <assert.h>
#include <stdlib.h>

/* Wipes what an earlier generation of the engine has left in this rank's mailbox and rings. */
static void clear_inbound(struct lam_shm *shm)
{
    const struct lam_segment *segment = &shm->segment;
    for (int writer = 0; writer < segment->ranks; writer++)
        if (shm->mailbox->writers[writer / 64] >> writer % 64 & 1)
            memset(lam_segment_ring(segment, writer, shm->transport.self->local_rank), 0,
                   segment->ring_bytes);
    memset(shm->mailbox, 0, segment->mailbox_bytes);
}

int lam_shm_open(struct lam_shm *shm, struct lam_shm_settings *settings, lam_shm_ringer *ring,
                 bool wants_semaphores, struct lam_error *error)
{
    const struct lam_identity *self = shm->transport.self;
    int rc = lam_segment_map(&shm->segment, &shm->transport, (size_t)settings->pool_bytes,
                             wants_semaphores ? &shm->semaphores : NULL, error);
    if (rc < 0)
        return rc;
    if (!settings->poll_yield)
        settings->common.yield_us = 0;
    lam_direct_start(&shm->direct, (enum lam_direct_use)settings->direct, self->crowded);
    shm->ring = ring;
    shm->mailbox = lam_segment_mailbox(&shm->segment, self->local_rank);
    if (shm->transport.engine_id.generation > 0)
        clear_inbound(shm);
    shm->mailbox->rank = self->name.rank;
    /* A visitor that died would never leave, and a job that outlives it would wait for good. */
    if (!self->tolerant)
        lam_direct_open_door(&shm->direct, &shm->mailbox->door);
    shm->pool_memory = lam_segment_pool(&shm->segment, self->local_rank);
    lam_pool_create(&shm->pool, shm->segment.pool_bytes, !self->crowded);
    shm->peers = lam_allocate((size_t)self->local_size, sizeof(struct shm_peer *));
    shm->sources = lam_allocate((size_t)self->local_size, sizeof(struct shm_peer *));
    shm->known_writers =
        lam_allocate((size_t)lam_shm_writer_words(shm), sizeof *shm->known_writers);
    return 0;
}

void lam_shm_close(struct lam_transport *transport)
{
    struct lam_shm *shm = lam_shm_of(transport);
    assert(shm->exposed_regions == 0);
    for (int rank = 0; rank < shm->segment.ranks; rank++) {
        if (shm->peers[rank])
            free(shm->peers[rank]->cells);
        free(shm->peers[rank]);
    }
    free(shm->peers);
    free(shm->sources);
    free(shm->known_writers);
    lam_pool_destroy(&shm->pool);
}

char *lam_shm_arena(struct lam_transport *transport, uint64_t *offset, size_t *bytes)
{
    const struct lam_segment *segment = &lam_shm_of(transport)->segment;
    *offset = segment->arenas_at + (size_t)transport->self->local_rank * segment->arena_bytes;
    *bytes = segment->arena_bytes;
    return segment->base;
}

bool lam_shm_arm(struct lam_transport *transport, bool for_room)
{
    uint32_t wanted = for_room ? LAM_WANTS_ROOM_TOO : LAM_WANTS_FRAMES;
    bool changed = atomic_exchange(&lam_shm_of(transport)->mailbox->bell, wanted) != wanted;
    /* Orders the bell before the caller's last poll. Writers have no such fence; see wait.c. */
    atomic_thread_fence(memory_order_seq_cst);
    return changed;
}

void lam_shm_disarm(struct lam_transport *transport)
{
    atomic_store_explicit(&lam_shm_of(transport)->mailbox->bell, LAM_AWAKE, memory_order_relaxed);
}

void lam_shm_wake(struct lam_transport *transport, int local_rank)
{
    struct lam_shm *shm = lam_shm_of(transport);
    if (lam_shm_must_ring(lam_segment_mailbox(&shm->segment, local_rank), LAM_WANTS_FRAMES))
        shm->ring(shm, local_rank);
}

struct shm_peer *lam_shm_peer_of(struct lam_endpoint *endpoint)
{
    if (endpoint->state)
        return endpoint->state;
    struct lam_shm *shm = lam_shm_of(endpoint->transport);
    int rank = lam_runtime_local_rank_of(endpoint->name.rank);
    struct shm_peer *peer = lam_allocate(1, sizeof *peer);
    *peer = (struct shm_peer){
        .endpoint = endpoint,
        .shm = shm,
        .local_rank = rank,
        .slot_mask = shm->segment.ring_slots - 1,
        .mailbox = lam_segment_mailbox(&shm->segment, rank),
        .in = lam_segment_ring(&shm->segment, rank, shm->transport.self->local_rank),
        .cell_memory = lam_segment_pool(&shm->segment, rank),
        .shuttles = {LAM_OWN_SHUTTLE},
        .shuttle_count = 1,
        .direct.is_earlier = rank < shm->transport.self->local_rank};
    peer->in_slots = peer->in->slots;
    endpoint->state = shm->peers[rank] = peer;
    return peer;
}

bool lam_shm_expose(struct lam_transport *transport, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region)
{
    struct lam_shm *shm = lam_shm_of(transport);
    if (!lam_direct_describe(&shm->direct, base, bytes, region))
        return false;
    shm->exposed_regions++;
    return true;
}

void lam_shm_conceal(struct lam_transport *transport, const struct lam_rpi_region *region)
{
    (void)region;
    lam_shm_of(transport)->exposed_regions--;
}

bool lam_shm_get(struct lam_endpoint *endpoint, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get)
{
    struct shm_peer *peer = lam_shm_peer_of(endpoint);
    bool exchange = peer->shm->exposed_regions > 0;
    if (!lam_direct_read(&peer->shm->direct, &peer->direct, &peer->in->copy, region, to, bytes,
                         exchange))
        return false;
    lam_get_finish(get, true);
    return true;
}

bool lam_shm_visit(struct lam_endpoint *endpoint, const struct lam_visit *visit)
{
    struct shm_peer *peer = lam_shm_peer_of(endpoint);
    return lam_direct_visit(&peer->shm->direct, &peer->direct, peer->mailbox, visit);
}

void lam_shm_end_visits(struct lam_transport *transport)
{
    lam_direct_close_door(&lam_shm_of(transport)->mailbox->door);
}
