/* Sends and receives frames as packets, as packet.h describes. */
#include "rpi/ofi/packet.h"

#include "liblam/util/list.h"
#include "rpi/ofi/region.h"
#include "rpi/ofi/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A peer gets another buffer only if this many are spare for each that it holds, so that peers that
 * take nothing leave some for the rest. */
enum { SPARE_PER_HELD = 3 };

enum { CACHE_LINE_BYTES = 64, PAGE_BYTES = 4096 };

struct label {
    uint64_t pass;
    uint32_t rank : 28; /* The sender. */
    uint32_t kind : 4;
    uint32_t number; /* A probe has none, and says here how many packets its sender has taken. */
};

/* Only a FRAME has more than its label. */
struct packet {
    struct label label;
    struct lam_rpi_header header;
    char data[];
};

struct buffer {
    struct lam_ofi_operation operation;
    struct lam_list link;
    struct ofi_peer *peer;
    struct packet *packet;
    size_t bytes;
};

struct early {
    struct lam_list link;
    size_t bytes;
    _Alignas(struct packet) char packet[];
};

/* After a goodbye, frames without data are late answers, which nobody waits for. */
static void note_frame(struct ofi_peer *peer, size_t data_bytes)
{
    if (peer->state == UNMET || data_bytes > 0)
        peer->state = TALKING;
}

/* Sending. */

static void release(struct lam_ofi *ofi, struct buffer *buffer)
{
    ofi->packets.spare_count++;
    buffer->peer->buffers--;
    buffer->peer->buffers_with_data -= buffer->bytes > sizeof(struct packet);
    buffer->peer->buffers_with_words -= buffer->bytes < sizeof(struct packet);
    lam_list_append(&ofi->packets.spare, &buffer->link);
}

/* A peer that has been reached is left to the watch. It may have the packet after all, or its host
 * may be lost, which is for the daemons to say. */
static void fail_send(struct lam_ofi *ofi, struct ofi_peer *peer, long error)
{
    peer->send_error = (int)-error;
    if (peer->state == PARTED || (peer->state == TALKING && peer->reached))
        return;
    lam_ofi_check(ofi, error, "fi_send");
    lam_ofi_lose(ofi, peer, !peer->reached);
}

static void sent(struct lam_ofi *ofi, struct lam_ofi_operation *operation, size_t bytes, int error)
{
    (void)bytes;
    struct buffer *buffer = LAM_CONTAINER(operation, struct buffer, operation);
    if (error)
        fail_send(ofi, buffer->peer, -error);
    else
        buffer->peer->reached = true;
    ofi->packets.sends_under_way--;
    release(ofi, buffer);
}

/* Returns whether a send that had this result is done with, for good or ill. */
static bool is_taken(struct lam_ofi *ofi, struct ofi_peer *peer, ssize_t result)
{
    if (LAM_UNLIKELY(result < 0 && result != -FI_EAGAIN))
        fail_send(ofi, peer, result);
    return result != -FI_EAGAIN;
}

/* Returns false if the provider refuses the buffer for now. */
static bool post_send(struct lam_ofi *ofi, struct buffer *buffer)
{
    struct ofi_peer *peer = buffer->peer;
    /* A provider without connections takes a packet for any address, and reports later that it is
     * lost. For an injected packet, that report names no peer. And a word of parting needs its
     * completion, or closing the endpoint might drop it. */
    bool injects = peer->reached && buffer->bytes <= ofi->packets.inject_room &&
                   buffer->bytes >= sizeof(struct packet);
    ssize_t result = injects
                         ? fi_inject(ofi->endpoint, buffer->packet, buffer->bytes, peer->address)
                         : fi_send(ofi->endpoint, buffer->packet, buffer->bytes,
                                   ofi->packets.descriptor, peer->address, &buffer->operation);
    if (!is_taken(ofi, peer, result))
        return false;
    if (injects || result < 0)
        release(ofi, buffer);
    else if (ofi->packets.sends_under_way++ == 0)
        ofi->engine->hold(ofi->engine);
    return true;
}

static void stall(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    if (peer->stalled)
        return;
    peer->stalled = true;
    lam_list_append(&ofi->packets.stalls, &peer->stall);
    ofi->engine->hold(ofi->engine);
}

static struct label label_for(const struct lam_ofi *ofi, const struct ofi_peer *peer,
                              enum lam_ofi_kind kind, uint32_t number)
{
    return (struct label){peer->pass_out, (uint32_t)ofi->engine->rank, kind, number};
}

/* Takes a spare buffer for the peer's next packet. */
static inline struct buffer *begin_packet(struct lam_ofi *ofi, struct ofi_peer *peer,
                                          enum lam_ofi_kind kind, size_t bytes)
{
    /* The buffer that was used last is the likeliest to be in the cache. */
    struct buffer *buffer = LAM_CONTAINER(ofi->packets.spare.previous, struct buffer, link);
    lam_list_remove(&buffer->link);
    ofi->packets.spare_count--;
    peer->buffers++;
    buffer->peer = peer;
    buffer->bytes = bytes;
    buffer->packet->label = label_for(ofi, peer, kind, peer->sent++);
    return buffer;
}

long lam_ofi_send(void *instance, int rank, const struct lam_rpi_frame *frame)
{
    struct lam_ofi *ofi = instance;
    struct ofi_peer *peer = lam_ofi_peer_of(ofi, rank);
    /* Data must wait to hear of the loss. An answer to a peer that is gone is not missed. */
    if (!lam_ofi_is_usable(ofi, peer))
        return frame->bytes > 0 ? LAM_RPI_NO_ROOM : 0;
    if (ofi->packets.spare_count <= SPARE_PER_HELD * peer->buffers)
        return LAM_RPI_NO_ROOM;
    size_t taken = LAM_MIN(frame->bytes, ofi->packets.room - sizeof(struct packet));
    struct buffer *buffer = begin_packet(ofi, peer, FRAME, sizeof(struct packet) + taken);
    buffer->packet->header = *frame->header;
    ofi->engine->pack(frame, buffer->packet->data, taken);
    peer->buffers_with_data += taken > 0;
    note_frame(peer, taken);
    if (LAM_UNLIKELY(peer->stalled || !post_send(ofi, buffer))) {
        lam_list_append(&peer->refused, &buffer->link);
        stall(ofi, peer);
    }
    return (long)taken;
}

static void say(struct lam_ofi *ofi, struct ofi_peer *peer, enum lam_ofi_kind word)
{
    peer->word_due = word;
    stall(ofi, peer);
}

/* A probe that fails is not missed. */
static bool post_probe(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    struct label label = label_for(ofi, peer, peer->probe_due, peer->received);
    return fi_inject(ofi->endpoint, &label, sizeof label, peer->address) != -FI_EAGAIN;
}

void lam_ofi_probe(struct lam_ofi *ofi, struct ofi_peer *peer, enum lam_ofi_kind probe)
{
    if (peer->probe_due != PING)
        peer->probe_due = probe;
    if (lam_ofi_is_usable(ofi, peer) && !post_probe(ofi, peer))
        stall(ofi, peer);
    else
        peer->probe_due = FRAME;
}

/* Returns whether anything has left the peer's queue. */
static bool retry_sends(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    if (!lam_ofi_is_usable(ofi, peer))
        peer->probe_due = peer->word_due = FRAME;
    if (peer->probe_due != FRAME && !post_probe(ofi, peer))
        return false;
    peer->probe_due = FRAME;
    if (peer->word_due != FRAME && ofi->packets.spare_count > 0) {
        struct buffer *word = begin_packet(ofi, peer, peer->word_due, sizeof(struct label));
        lam_list_append(&peer->refused, &word->link);
        peer->buffers_with_words++;
        peer->word_due = FRAME;
    }
    bool moved = false;
    LAM_LIST_EACH(buffer, &peer->refused, struct buffer, link) {
        lam_list_remove(&buffer->link);
        if (peer->lost) {
            release(ofi, buffer);
        } else if (!post_send(ofi, buffer)) {
            lam_list_append(peer->refused.next, &buffer->link); /* Back to the front. */
            return moved;
        }
        moved = true;
    }
    if (peer->word_due != FRAME)
        return moved;
    peer->stalled = false;
    lam_list_remove(&peer->stall);
    return true;
}

/* Receiving. */

static void take(struct lam_ofi *ofi, struct ofi_peer *peer, const struct packet *packet,
                 size_t bytes)
{
    peer->received++;
    if (LAM_LIKELY(packet->label.kind == FRAME)) {
        if (peer->state != LEAVING)
            note_frame(peer, bytes - sizeof *packet);
        ofi->engine->deliver(ofi->engine, peer->rank, &packet->header, packet->data,
                             bytes - sizeof *packet);
    } else if (peer->state == LEAVING || packet->label.kind == GOODBYE) {
        if (peer->state != LEAVING)
            say(ofi, peer, FAREWELL);
        peer->state = PARTED;
        lam_ofi_hear(ofi, peer);
        peer->may_be_away = true;
    }
}

/* A rank that is leaving sends no probes. One that its peer left unread could reset the connection,
 * and the last word with it. */
static void take_probe(struct lam_ofi *ofi, struct ofi_peer *peer, const struct label *label)
{
    bool advanced = (int32_t)(label->number - peer->confirmed) > 0;
    if (advanced)
        peer->confirmed = label->number;
    if (advanced || label->number == peer->sent)
        lam_ofi_hear(ofi, peer);
    else
        peer->answered_ms = peer->silent_ms;
    peer->may_be_away = false;
    if (label->kind == PING && peer->state != LEAVING)
        lam_ofi_probe(ofi, peer, PONG);
}

static struct early *find_next(const struct ofi_peer *peer)
{
    LAM_LIST_EACH(early, &peer->early, struct early, link)
        if (((const struct packet *)early->packet)->label.number == peer->received)
            return early;
    return NULL;
}

static void take_in_order(struct lam_ofi *ofi, struct ofi_peer *peer, const struct packet *packet,
                          size_t bytes)
{
    struct early *early;
    if (LAM_UNLIKELY(packet->label.number != peer->received)) {
        early = lam_reallocate(NULL, 1, sizeof *early + bytes);
        early->bytes = bytes;
        memcpy(early->packet, packet, bytes);
        lam_list_append(&peer->early, &early->link);
        return;
    }
    take(ofi, peer, packet, bytes);
    while ((early = find_next(peer))) {
        lam_list_remove(&early->link);
        take(ofi, peer, (const struct packet *)early->packet, early->bytes);
        free(early);
    }
}

/* Returns NULL unless the packet is whole, and has the pass of the rank that it names. */
static struct ofi_peer *sender_of(struct lam_ofi *ofi, const struct packet *packet, size_t bytes)
{
    const struct label *label = &packet->label;
    if (bytes < sizeof *label || (label->kind == FRAME && bytes < sizeof *packet))
        return NULL;
    int rank = label->rank;
    if (rank >= ofi->engine->size || rank == ofi->engine->rank)
        return NULL;
    struct ofi_peer *known = ofi->packets.by_rank[rank];
    uint64_t pass = LAM_LIKELY(known) ? known->pass_in : lam_ofi_pass(&ofi->secret, rank);
    return label->pass == pass ? lam_ofi_peer_of(ofi, rank) : NULL;
}

static void take_packet(struct lam_ofi *ofi, const struct packet *packet, size_t bytes)
{
    struct ofi_peer *peer = sender_of(ofi, packet, bytes);
    if (LAM_UNLIKELY(!peer)) {
        if (!ofi->packets.stranger_reported)
            fprintf(stderr, "rank %d ignores ofi packets from outside its job\n",
                    ofi->engine->rank);
        ofi->packets.stranger_reported = true;
    } else if (LAM_UNLIKELY(packet->label.kind >= PING)) {
        take_probe(ofi, peer, &packet->label);
    } else {
        take_in_order(ofi, peer, packet, bytes);
    }
}

/* A receive that fails does not say whose packet it was. Its sender will hear no confirmation. */
static void received(struct lam_ofi *ofi, struct lam_ofi_operation *operation, size_t bytes,
                     int error)
{
    struct buffer *buffer = LAM_CONTAINER(operation, struct buffer, operation);
    if (LAM_LIKELY(!error))
        take_packet(ofi, buffer->packet, bytes);
    /* The next poll posts it again, when the program has had its chance to answer. */
    lam_list_append(&ofi->packets.unposted, &buffer->link);
}

static ssize_t post_receives(struct lam_ofi *ofi)
{
    LAM_LIST_EACH(buffer, &ofi->packets.unposted, struct buffer, link) {
        ssize_t result = fi_recv(ofi->endpoint, buffer->packet, ofi->packets.room,
                                 ofi->packets.descriptor, FI_ADDR_UNSPEC, &buffer->operation);
        if (result < 0)
            return result;
        lam_list_remove(&buffer->link);
    }
    return 0;
}

/* Both. */

int lam_ofi_packets_start(struct lam_ofi *ofi)
{
    const struct fi_info *info = ofi->info;
    lam_list_init(&ofi->packets.peers);
    lam_list_init(&ofi->packets.stalls);
    lam_list_init(&ofi->packets.spare);
    lam_list_init(&ofi->packets.unposted);
    ofi->packets.room = LAM_MIN((size_t)lam_ofi_settings.frame_bytes, info->ep_attr->max_msg_size);
    ofi->packets.inject_room = info->tx_attr->inject_size;
    if (ofi->packets.inject_room < sizeof(struct label))
        return ofi->engine->fail(ofi->engine, "the %s provider cannot inject %zu bytes",
                                 info->fabric_attr->prov_name, sizeof(struct label));
    size_t sends = (size_t)lam_ofi_settings.buffers;
    size_t count = sends + LAM_MIN(sends, info->rx_attr->size);
    /* The odd line keeps the buffers' starts from competing for one set of the cache. */
    size_t stride =
        ((ofi->packets.room + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES | 1) * CACHE_LINE_BYTES;
    /* Whole pages, since a forked child may lack those that are registered. */
    size_t bytes = (count * stride / PAGE_BYTES + 1) * PAGE_BYTES;
    char *memory = ofi->packets.memory = aligned_alloc(PAGE_BYTES, bytes);
    if (!memory)
        return ofi->engine->fail(ofi->engine, "no memory for %zu bytes of buffers", bytes);
    struct lam_ofi_region *region;
    if (lam_ofi_register(ofi, memory, bytes, FI_SEND | FI_RECV, &region) < 0)
        return -1;
    ofi->packets.descriptor = lam_ofi_descriptor_of(region);
    ofi->packets.spare_count = (int)sends;
    ofi->packets.by_rank = lam_allocate((size_t)ofi->engine->size, sizeof(struct ofi_peer *));
    struct buffer *buffers = ofi->packets.buffers = lam_allocate(count, sizeof *buffers);
    ofi->packets.buffer_count = count;
    for (size_t i = 0; i < count; i++) {
        buffers[i].packet = (struct packet *)(memory + i * stride);
        buffers[i].operation.done = i < sends ? sent : received;
        lam_list_append(i < sends ? &ofi->packets.spare : &ofi->packets.unposted, &buffers[i].link);
    }
    ssize_t result = post_receives(ofi);
    return result == -FI_EAGAIN ? 0 : lam_ofi_check(ofi, result, "fi_recv");
}

void lam_ofi_packets_cancel(struct lam_ofi *ofi)
{
    for (size_t i = 0; i < ofi->packets.buffer_count && lam_ofi_binds_memory(ofi); i++)
        if (ofi->packets.buffers[i].operation.done == received)
            fi_cancel(&ofi->endpoint->fid, &ofi->packets.buffers[i].operation);
}

void lam_ofi_packets_stop(struct lam_ofi *ofi)
{
    for (int rank = 0; ofi->packets.by_rank && rank < ofi->engine->size; rank++) {
        if (!ofi->packets.by_rank[rank])
            continue;
        LAM_LIST_EACH(early, &ofi->packets.by_rank[rank]->early, struct early, link)
            free(early);
        free(ofi->packets.by_rank[rank]);
    }
    free(ofi->packets.by_rank);
    free(ofi->packets.buffers);
    free(ofi->packets.memory);
}

bool lam_ofi_packets_retry(struct lam_ofi *ofi)
{
    ssize_t result = post_receives(ofi);
    if (result < 0 && result != -FI_EAGAIN)
        lam_ofi_give_up(ofi, result, "fi_recv");
    bool moved = false;
    LAM_LIST_EACH(peer, &ofi->packets.stalls, struct ofi_peer, stall)
        moved |= retry_sends(ofi, peer);
    return moved;
}

bool lam_ofi_packets_refused(const struct lam_ofi *ofi)
{
    return !lam_list_empty(&ofi->packets.stalls) || !lam_list_empty(&ofi->packets.unposted);
}

bool lam_ofi_packets_holding(const struct lam_ofi *ofi)
{
    return ofi->packets.sends_under_way > 0 || !lam_list_empty(&ofi->packets.stalls);
}

bool lam_ofi_drain(void *instance)
{
    struct lam_ofi *ofi = instance;
    bool all = true;
    LAM_LIST_EACH(peer, &ofi->packets.peers, struct ofi_peer, member) {
        if (peer->state == TALKING && !peer->lost) {
            peer->state = LEAVING;
            say(ofi, peer, GOODBYE);
        }
        all &= lam_ofi_has_parted(peer);
    }
    return all;
}
