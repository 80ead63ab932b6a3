/* Keeps track of the regions that this rank has exposed, and of those that it is reading. */
#include "rpi/engine/pull.h"

#include <stdlib.h>

struct exposure {
    struct lam_queue_entry entry;
    struct lam_peer *peer;
    uint32_t id;
    struct lam_rpi_region region;
};

struct lam_rpi_get {
    struct lam_list link;
    struct lam_transfer *receive; /* NULL once it has ended. */
};

static struct exposure *find(const struct lam_peer *peer, uint32_t id)
{
    struct lam_queue_entry *entry =
        *lam_queues_find(&peer->engine->exposures, lam_key_of_send(peer, id));
    return entry ? LAM_CONTAINER(entry, struct exposure, entry) : NULL;
}

static struct exposure *expose(const struct lam_transfer *send)
{
    struct lam_peer *peer = send->peer;
    struct lam_transport *transport = peer->endpoint.transport;
    struct exposure made = {.peer = peer, .id = send->envelope.id};
    if (send->data.layout || send->data.bytes <= peer->short_bytes ||
        !transport->ops.expose(transport, send->data.base, send->data.bytes, &made.region))
        return NULL;
    struct exposure *exposure = lam_duplicate(&made, 1, sizeof made);
    lam_queues_add(&peer->engine->exposures, &exposure->entry, lam_key_of_send(peer, made.id));
    return exposure;
}

static bool shares_device(const struct lam_transfer *send, struct lam_device_region *region)
{
    const struct lam_device_memory *device = lam_data_device(&send->data);
    return device && send->peer->endpoint.transport->ops.flags & LAM_SHARES_MEMORY &&
           send->data.bytes > send->peer->short_bytes && device->ops->share(&send->data, region);
}

bool lam_pull_offer(struct lam_transfer *send)
{
    struct lam_peer *peer = send->peer;
    struct exposure *exposure = find(peer, send->envelope.id);
    if (!exposure)
        exposure = expose(send);
    struct lam_data region = {.base = ""};
    struct lam_device_region on_device;
    if (exposure)
        region = (struct lam_data){&exposure->region, sizeof exposure->region, NULL};
    else if (shares_device(send, &on_device))
        region = (struct lam_data){&on_device, sizeof on_device, NULL};
    return peer->endpoint.transport->ops.send(&peer->endpoint, &send->envelope, &region, 0,
                                              region.bytes) != LAM_RPI_FULL;
}

void lam_pull_conceal(struct lam_peer *peer, uint32_t id)
{
    struct exposure *exposure = find(peer, id);
    if (!exposure)
        return;
    lam_queues_remove(&peer->engine->exposures, &exposure->entry);
    peer->endpoint.transport->ops.conceal(peer->endpoint.transport, &exposure->region);
    free(exposure);
}

static bool fetch_from_device(struct lam_transfer *receive, const void *region, uint64_t bytes)
{
    const struct lam_device_memory *device = lam_data_device(&receive->data);
    struct lam_device_region aligned;
    memcpy(&aligned, region, sizeof aligned);
    if (!device || !device->ops->fetch(&receive->data, bytes, receive->peer->process, &aligned))
        return false;
    lam_receive_complete_read(receive);
    return true;
}

bool lam_pull_start(struct lam_transfer *receive, const void *region, size_t count)
{
    struct lam_peer *peer = receive->peer;
    uint64_t bytes = LAM_MIN(receive->to_move, receive->data.bytes);
    if (bytes == 0 || peer->failed)
        return false;
    if (count != sizeof(struct lam_rpi_region))
        return count == sizeof(struct lam_device_region) &&
               fetch_from_device(receive, region, bytes);
    if (receive->data.layout)
        return false;
    struct lam_rpi_region aligned;
    memcpy(&aligned, region, sizeof aligned);
    struct lam_rpi_get *get = lam_allocate(1, sizeof *get);
    get->receive = receive;
    lam_list_append(&peer->engine->gets, &get->link);
    /* The ACK counts as on its way from now on, so that a slow read looks like no deadlock. */
    peer->sent_beside_ids++;
    if (peer->endpoint.transport->ops.get(&peer->endpoint, &aligned, receive->data.base, bytes,
                                          get))
        return true;
    peer->sent_beside_ids--;
    lam_list_remove(&get->link);
    free(get);
    return false;
}

static void end(struct lam_rpi_get *get, bool succeeded)
{
    struct lam_transfer *receive = get->receive;
    get->receive = NULL;
    lam_list_remove(&get->link);
    receive->peer->sent_beside_ids--;
    if (succeeded)
        lam_receive_complete_read(receive);
    else
        lam_receive_accept(receive);
}

void lam_get_finish(struct lam_rpi_get *get, bool succeeded)
{
    if (get->receive)
        end(get, succeeded);
    free(get);
}

void lam_pulls_fail(struct lam_peer *peer)
{
    LAM_LIST_EACH(get, &peer->engine->gets, struct lam_rpi_get, link)
        if (get->receive->peer == peer)
            end(get, false);
    lam_pulls_conceal(peer->engine, peer);
}

void lam_pulls_conceal(struct lam_engine *engine, const struct lam_peer *peer)
{
    if (engine->exposures.entries == 0)
        return;
    size_t count;
    struct lam_queue_entry **entries = lam_queues_list(&engine->exposures, &count);
    for (size_t i = 0; i < count; i++) {
        const struct exposure *exposure = LAM_CONTAINER(entries[i], struct exposure, entry);
        if (!peer || exposure->peer == peer)
            lam_pull_conceal(exposure->peer, exposure->id);
    }
    free(entries);
}
