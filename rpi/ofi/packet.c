/* Sends and receives frames as packets, as packet.h describes. */
#include "rpi/ofi/packet.h"

#include "liblam/util/list.h"
#include "liblam/util/system.h"

#include <stdlib.h>
#include <string.h>

/* A peer gets another buffer only if this many are spare for each that it holds, so that peers that
 * take nothing leave some for the rest. */
enum { SPARE_PER_HELD = 3 };

enum { CACHE_LINE_BYTES = 64, PAGE_BYTES = 4096 };

enum kind { FRAME, GOODBYE, FAREWELL };

struct label {
    int32_t rank; /* The sender. */
    uint16_t number;
    uint16_t kind;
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

struct ofi_peer {
    int rank;
    fi_addr_t address;
    bool resolved, lost;
    bool reached; /* A send to it has completed. */
    enum { SILENT, TALKING, LEAVING, PARTED } state;
    struct lam_list member; /* Of `peers`. */

    uint16_t sent;
    int buffers, buffers_with_data;
    struct lam_list refused; /* Buffers, in order. */
    enum kind word_due;      /* To follow those. FRAME for none. */
    bool stalled;
    struct lam_list stall; /* Of `stalls`. */
    int64_t stalled_ns;

    uint16_t received;
    struct lam_list early;
};

static struct ofi_peer *peer_of(struct lam_ofi *ofi, int rank)
{
    if (LAM_LIKELY(ofi->packets.by_rank[rank]))
        return ofi->packets.by_rank[rank];
    struct ofi_peer *peer = lam_allocate(1, sizeof *peer);
    peer->rank = rank;
    lam_list_init(&peer->refused);
    lam_list_init(&peer->early);
    lam_list_append(&ofi->packets.peers, &peer->member);
    return ofi->packets.by_rank[rank] = peer;
}

static bool has_timed_out(int64_t since_ns)
{
    long seconds = lam_ofi_settings.timeout_s;
    return seconds > 0 && (lam_clock_ns() - since_ns) / 1000000000 >= seconds;
}

/* The cause has been noted. */
static void lose(struct lam_ofi *ofi, struct ofi_peer *peer, bool unreachable)
{
    peer->lost = true;
    ofi->engine->lose(ofi->engine, peer->rank, unreachable);
}

void lam_ofi_forget(void *instance, int rank)
{
    struct lam_ofi *ofi = instance;
    peer_of(ofi, rank)->lost = true;
}

static bool resolve(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    if (LAM_UNLIKELY(!peer->resolved && !peer->lost)) {
        peer->resolved = lam_ofi_resolve(ofi, peer->rank, &peer->address) == 0;
        if (!peer->resolved)
            lose(ofi, peer, true);
    }
    return !peer->lost;
}

bool lam_ofi_address_of(struct lam_ofi *ofi, int rank, fi_addr_t *address)
{
    struct ofi_peer *peer = peer_of(ofi, rank);
    bool usable = resolve(ofi, peer);
    *address = peer->address;
    return usable;
}

/* After a goodbye, frames without data are late answers, which nobody waits for. */
static void note_frame(struct ofi_peer *peer, size_t data_bytes)
{
    if (peer->state == SILENT || data_bytes > 0)
        peer->state = TALKING;
}

/* Sending. */

static void release(struct lam_ofi *ofi, struct buffer *buffer)
{
    ofi->packets.spare_count++;
    buffer->peer->buffers--;
    buffer->peer->buffers_with_data -= buffer->bytes > sizeof(struct packet);
    lam_list_append(&ofi->packets.spare, &buffer->link);
}

static void fail_send(struct lam_ofi *ofi, struct ofi_peer *peer, long error)
{
    lam_ofi_check(ofi, error, "fi_send");
    if (peer->state != PARTED)
        lose(ofi, peer, !peer->reached);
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
     * lost. For an injected packet, that report names no peer. */
    bool injects = peer->reached && buffer->bytes <= ofi->packets.inject_room;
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
    peer->stalled_ns = lam_clock_ns();
    lam_list_append(&ofi->packets.stalls, &peer->stall);
    ofi->engine->hold(ofi->engine);
}

long lam_ofi_send(void *instance, int rank, const struct lam_rpi_frame *frame)
{
    struct lam_ofi *ofi = instance;
    struct ofi_peer *peer = peer_of(ofi, rank);
    /* Data must wait to hear of the loss. An answer to a peer that is gone is not missed. */
    if (!resolve(ofi, peer))
        return frame->bytes > 0 ? LAM_RPI_NO_ROOM : 0;
    if (ofi->packets.spare_count <= SPARE_PER_HELD * peer->buffers)
        return LAM_RPI_NO_ROOM;
    /* The buffer that was used last is the likeliest to be in the cache. */
    struct buffer *buffer = LAM_CONTAINER(ofi->packets.spare.previous, struct buffer, link);
    lam_list_remove(&buffer->link);
    size_t taken = LAM_MIN(frame->bytes, ofi->packets.room - sizeof(struct packet));
    buffer->peer = peer;
    buffer->bytes = sizeof(struct packet) + taken;
    buffer->packet->label = (struct label){ofi->engine->rank, peer->sent++, FRAME};
    buffer->packet->header = *frame->header;
    ofi->engine->pack(frame, buffer->packet->data, taken);
    ofi->packets.spare_count--;
    peer->buffers++;
    peer->buffers_with_data += taken > 0;
    note_frame(peer, taken);
    if (LAM_UNLIKELY(peer->stalled || !post_send(ofi, buffer))) {
        lam_list_append(&peer->refused, &buffer->link);
        stall(ofi, peer);
    }
    return (long)taken;
}

static void say(struct lam_ofi *ofi, struct ofi_peer *peer, enum kind word)
{
    peer->word_due = word;
    stall(ofi, peer);
}

static bool post_word(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    struct label label = {ofi->engine->rank, peer->sent, (uint16_t)peer->word_due};
    if (!is_taken(ofi, peer, fi_inject(ofi->endpoint, &label, sizeof label, peer->address)))
        return false;
    peer->sent++;
    return true;
}

/* Returns whether anything has left the peer's queue. */
static bool retry_sends(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    /* A provider with connections that cannot make one only says to try again. */
    if (!peer->reached && !peer->lost && has_timed_out(peer->stalled_ns)) {
        ofi->engine->fail(ofi->engine,
                          "the %s provider made no connection within %ld s (rpi_ofi_timeout)",
                          ofi->info->fabric_attr->prov_name, lam_ofi_settings.timeout_s);
        lose(ofi, peer, true);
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
    if (peer->word_due != FRAME && resolve(ofi, peer) && !post_word(ofi, peer))
        return moved;
    peer->word_due = FRAME;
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
    } else if (peer->state == LEAVING) {
        peer->state = PARTED;
    } else if (packet->label.kind == GOODBYE) {
        peer->state = PARTED;
        say(ofi, peer, FAREWELL);
    }
}

static struct early *find_next(const struct ofi_peer *peer)
{
    LAM_LIST_EACH(early, &peer->early, struct early, link)
        if (((const struct packet *)early->packet)->label.number == peer->received)
            return early;
    return NULL;
}

static void take_in_order(struct lam_ofi *ofi, const struct packet *packet, size_t bytes)
{
    struct ofi_peer *peer = peer_of(ofi, packet->label.rank);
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

static bool is_well_formed(struct lam_ofi *ofi, const struct packet *packet, size_t bytes)
{
    const struct label *label = &packet->label;
    return bytes >= sizeof *label && (label->kind != FRAME || bytes >= sizeof *packet) &&
           label->rank >= 0 && label->rank < ofi->engine->size && label->rank != ofi->engine->rank;
}

/* A receive that fails does not say whose packet it was. Its sender hears of it, or has died. */
static void received(struct lam_ofi *ofi, struct lam_ofi_operation *operation, size_t bytes,
                     int error)
{
    struct buffer *buffer = LAM_CONTAINER(operation, struct buffer, operation);
    if (LAM_LIKELY(!error && is_well_formed(ofi, buffer->packet, bytes)))
        take_in_order(ofi, buffer->packet, bytes);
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
    if (lam_ofi_register(ofi, memory, bytes, FI_SEND | FI_RECV, &ofi->packets.region) < 0)
        return -1;
    ofi->packets.descriptor = lam_ofi_descriptor_of(ofi->packets.region);
    ofi->packets.spare_count = (int)sends;
    ofi->packets.by_rank = lam_allocate((size_t)ofi->engine->size, sizeof(struct ofi_peer *));
    struct buffer *buffers = ofi->packets.buffers = lam_allocate(count, sizeof *buffers);
    for (size_t i = 0; i < count; i++) {
        buffers[i].packet = (struct packet *)(memory + i * stride);
        buffers[i].operation.done = i < sends ? sent : received;
        lam_list_append(i < sends ? &ofi->packets.spare : &ofi->packets.unposted, &buffers[i].link);
    }
    ssize_t result = post_receives(ofi);
    return result == -FI_EAGAIN ? 0 : lam_ofi_check(ofi, result, "fi_recv");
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

static bool has_parted(const struct ofi_peer *peer)
{
    return peer->lost || peer->state == SILENT ||
           (peer->state == PARTED && peer->word_due == FRAME && peer->buffers_with_data == 0);
}

bool lam_ofi_drain(void *instance)
{
    struct lam_ofi *ofi = instance;
    if (!ofi->packets.draining_since_ns)
        ofi->packets.draining_since_ns = lam_clock_ns();
    bool all = true;
    LAM_LIST_EACH(peer, &ofi->packets.peers, struct ofi_peer, member) {
        if (peer->state == TALKING && !peer->lost) {
            peer->state = LEAVING;
            say(ofi, peer, GOODBYE);
        }
        all &= has_parted(peer);
    }
    if (!all && !has_timed_out(ofi->packets.draining_since_ns))
        return false;
    ofi->packets.draining_since_ns = 0;
    return true;
}
