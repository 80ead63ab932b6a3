/* Puts frames into a link's outbox, and writes them to its connection. */
#include "rpi/tcp/writer.h"

#include "rpi/tcp/healing.h"

enum {
    /* These bound how long an ACK waits behind data, and the first how much is copied at once. */
    FRAME_BYTES = 256 << 10,
    LENT_FRAME_BYTES = 1 << 20,
    /* Up to this, copying header and data together is cheaper than gathering them. */
    SMALL_BYTES = 2 << 10,
    /* A system call costs as much as a hundred small frames, so a burst of them that may wait is
     * written in one. The first few go at once: they may be all there is. */
    BURST_FRAMES = 2,
    BURST_GAP_US = 50,
    BATCH_BYTES = 32 << 10,
    PARTS_PER_WRITE = 16,
    /* A sender asks this often, so that acknowledgements come before its window is full. */
    ASKS_PER_WINDOW = 8,
    /* Borrowed data takes none of the window, but its headers take some. */
    LOAN_DISCOUNT = 16,
    /* An acknowledgement waits for a frame to ride on if the last one was followed so soon. */
    REPLY_US = 30,
    /* A rank idles for the end of a loan about as long as a round trip and a copy would take. */
    LOAN_WAIT_US = 30,
    COPIED_BYTES_PER_US = 8000,
};

static uint64_t unwritten_bytes(const struct lam_tcp_link *link)
{
    return link->outbox.end - link->written;
}

static bool is_writable(const struct lam_tcp_link *link)
{
    return lam_tcp_link_is_open(link) && !link->connection->full;
}

/* Writes from the outbox, and then from a span that is about to be added to it. */
static void write_out(struct lam_tcp_link *link, const void *span, size_t bytes)
{
    struct iovec parts[PARTS_PER_WRITE + 1];
    int count;
    do {
        count = lam_outbox_gather(&link->outbox, link->written, parts, PARTS_PER_WRITE);
        bool with_span = bytes > 0 && count < PARTS_PER_WRITE;
        parts[count] = (struct iovec){(void *)span, bytes};
        link->written += lam_tcp_connection_write(link->connection, parts, count + with_span);
    } while (count == PARTS_PER_WRITE && !link->connection->full);
}

/* Adds a header for so many bytes of data, and returns the room for `inline_bytes` of them. */
static inline char *add_header(struct lam_tcp_link *link, const struct lam_envelope *envelope,
                               uint32_t flags, size_t bytes, size_t inline_bytes)
{
    struct lam_tcp_header header = {(uint32_t)bytes, flags, link->received, *envelope};
    uint64_t end = link->outbox.end + sizeof header + bytes;
    if (LAM_UNLIKELY(link->tcp->presence != LAM_PRESENT))
        header.flags |= LAM_TCP_LEAVING;
    if (LAM_UNLIKELY(flags & LAM_TCP_ASKS ||
                     link->unasked_bytes >= link->tcp->window_bytes / ASKS_PER_WINDOW)) {
        header.flags |= LAM_TCP_ASKS;
        link->asked = end;
        link->unasked_bytes = 0;
    }
    if (!(flags & LAM_TCP_BARE) || flags & LAM_TCP_PARTS) {
        link->needed = end;
        link->parted = flags & LAM_TCP_PARTS;
    }
    if (LAM_UNLIKELY(link->was_asked_us) && !(flags & LAM_TCP_BARE)) {
        link->replies = lam_clock_us() - link->was_asked_us < REPLY_US;
        link->was_asked_us = 0;
    }
    link->owes_acknowledgement = false;
    char *room = lam_outbox_reserve(&link->outbox, sizeof header + inline_bytes);
    memcpy(room, &header, sizeof header);
    return room + sizeof header;
}

static void add_bare(struct lam_tcp_link *link, uint32_t flags)
{
    add_header(link, &(struct lam_envelope){0}, flags | LAM_TCP_BARE, 0, 0);
}

void lam_tcp_flush(struct lam_tcp_link *link)
{
    if (link->owes_acknowledgement) {
        link->replies = false;
        add_bare(link, 0);
    }
    if (lam_tcp_link_is_open(link) && (unwritten_bytes(link) > 0 || link->connection->full))
        write_out(link, NULL, 0);
    link->burst = 0;
    lam_tcp_link_settle(link);
}

void lam_tcp_send_bare(struct lam_tcp_link *link, uint32_t flags)
{
    add_bare(link, flags);
    lam_tcp_flush(link);
}

void lam_tcp_acknowledge_soon(struct lam_tcp_link *link)
{
    link->was_asked_us = lam_clock_us();
    if (link->replies)
        lam_tcp_link_settle(link);
    else
        lam_tcp_flush(link);
}

static bool joins_batch(struct lam_tcp_link *link, const struct lam_envelope *envelope)
{
    if (envelope->flags & LAM_FRAME_LEADS)
        return unwritten_bytes(link) < BATCH_BYTES;
    if (!(envelope->flags & LAM_FRAME_MAY_WAIT) || envelope->length > SMALL_BYTES) {
        link->burst = 0;
        return false;
    }
    int64_t now = lam_clock_us();
    link->burst = now - link->burst_us < BURST_GAP_US ? link->burst + 1 : 1;
    link->burst_us = now;
    return link->burst > BURST_FRAMES && unwritten_bytes(link) < BATCH_BYTES;
}

/* While there is no connection, the window alone holds what a socket would. */
static inline bool has_room(struct lam_tcp_link *link, uint64_t bytes)
{
    if (lam_outbox_copied_bytes(&link->outbox) >= link->tcp->window_bytes)
        return false;
    if (LAM_LIKELY(lam_tcp_link_is_open(link)))
        return !link->connection->full ||
               (bytes <= SMALL_BYTES && unwritten_bytes(link) <= BATCH_BYTES);
    if (lam_tcp_link_is_idle(link) && !link->lost)
        lam_tcp_wake(link);
    return !link->lost;
}

long lam_tcp_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct lam_tcp_link *link = lam_tcp_link_of(endpoint);
    /* Data must wait to hear of a loss. An answer to a peer that is gone is not missed. */
    if (LAM_UNLIKELY(!has_room(link, bytes)))
        return link->lost && bytes == 0 ? 0 : LAM_RPI_FULL;
    size_t count = LAM_MIN(bytes, FRAME_BYTES);
    link->unasked_bytes += (int64_t)(sizeof(struct lam_tcp_header) + count);
    if (count <= SMALL_BYTES) {
        lam_data_read(data, offset, add_header(link, envelope, 0, count, count), count);
        if (is_writable(link) && !joins_batch(link, envelope))
            write_out(link, NULL, 0);
    } else {
        add_header(link, envelope, 0, count, 0);
        /* A span is copied after it is written, while it is on its way. */
        if (is_writable(link) && !data->layout)
            write_out(link, (const char *)data->base + offset, count);
        lam_outbox_copy(&link->outbox, data, offset, count);
        if (is_writable(link) && data->layout)
            write_out(link, NULL, 0);
    }
    lam_tcp_link_settle(link);
    return (long)count;
}

long lam_tcp_lend(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const void *span, uint64_t bytes, bool awaited)
{
    struct lam_tcp_link *link = lam_tcp_link_of(endpoint);
    if (!has_room(link, bytes) || !is_writable(link))
        return LAM_RPI_FULL;
    size_t count = LAM_MIN(bytes, LENT_FRAME_BYTES);
    link->unasked_bytes += (int64_t)count / LOAN_DISCOUNT;
    add_header(link, envelope, count == bytes ? LAM_TCP_ASKS : 0, count, 0);
    lam_outbox_borrow(&link->outbox, span, count, count == bytes);
    if (!awaited)
        link->uncopyable = link->outbox.end;
    lam_tcp_flush(link);
    link->tcp->idle_since_us = 0;
    return (long)count;
}

static int64_t copy_due_us(const struct lam_tcp_link *link)
{
    const struct lam_outbox *outbox = &link->outbox;
    bool fits = (int64_t)(outbox->end - outbox->acknowledged) < link->tcp->window_bytes;
    if (!fits || link->holding || outbox->acknowledged < link->uncopyable)
        return INT64_MAX;
    return link->tcp->idle_since_us + LOAN_WAIT_US +
           (int64_t)outbox->borrowed_bytes / COPIED_BYTES_PER_US;
}

int64_t lam_tcp_loans_due_us(const struct lam_tcp *tcp)
{
    int64_t due_us = INT64_MAX;
    LAM_LIST_EACH(link, &tcp->borrowers, struct lam_tcp_link, borrower)
        due_us = LAM_MIN(due_us, copy_due_us(link));
    return due_us;
}

bool lam_tcp_copy_loans(struct lam_tcp *tcp)
{
    int64_t now = lam_clock_us();
    if (tcp->idle_since_us == 0)
        tcp->idle_since_us = now;
    LAM_LIST_EACH(link, &tcp->borrowers, struct lam_tcp_link, borrower) {
        if (copy_due_us(link) > now)
            continue;
        for (int loans = lam_outbox_copy_loans(&link->outbox); loans > 0; loans--)
            lam_endpoint_return(link->endpoint);
        lam_tcp_link_settle(link);
        return true; /* The others' acknowledgements may have come meanwhile. */
    }
    return false;
}
