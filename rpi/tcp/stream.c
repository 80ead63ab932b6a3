/* Writes and reads the frames of a stream. */
#include "rpi/tcp/stream.h"

#include "liblam/util/memory.h"
#include "rpi/tcp/failure.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>

#define GOODBYE UINT64_MAX

enum {
    /* Bounds how long an ACK waits behind data, and how much is copied when the socket fills. */
    FRAME_BYTES = 256 << 10,
    /* Up to this, copying header and data together is cheaper than gathering them. */
    SMALL_BYTES = 2 << 10,
    /* A system call costs as much as a hundred small frames, so a burst of them that may wait is
     * written in one. The first few go at once: they may be all there is. */
    BURST_FRAMES = 2,
    BURST_GAP_US = 50,
    BATCH_BYTES = 32 << 10,
    /* Data with at least this much to come is read straight into its place. */
    IN_PLACE_BYTES = 4 << 10,
    FIRST_READ_BYTES = 16 << 10,
    READS_PER_POLL = 8,
};

static char *reserve(struct lam_writer *writer, size_t count)
{
    if (writer->end + count > writer->room) {
        writer->room = LAM_MAX(writer->end + count, LAM_MIN(2 * writer->room, BATCH_BYTES));
        writer->held = lam_reallocate(writer->held, writer->room, 1);
    }
    writer->end += count;
    return writer->held + writer->end - count;
}

void lam_writer_hold(struct lam_writer *writer, const void *bytes, size_t count)
{
    lam_copy(reserve(writer, count), bytes, count);
}

void lam_writer_hold_goodbye(struct lam_writer *writer)
{
    struct lam_tcp_header goodbye = {.bytes = GOODBYE};
    lam_writer_hold(writer, &goodbye, sizeof goodbye);
}

/* Writes what is held and then the span. Returns how much of the span is dealt with. */
static size_t write_out(struct lam_writer *writer, int socket, const char *span, size_t bytes)
{
    size_t held = writer->end - writer->start;
    struct iovec parts[] = {{writer->held + writer->start, held}, {(void *)span, bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t written = bytes > 0
                          ? sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT)
                          : send(socket, parts[0].iov_base, held, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (written >= 0) {
        writer->wrote = true;
        writer->short_since_us = 0;
    } else if (!writer->failure && !lam_tcp_may_retry("send", &writer->short_since_us)) {
        writer->failure = errno;
        /* Not every failure breaks the connection, and both readers must learn of the loss. */
        shutdown(socket, SHUT_RDWR);
    }
    size_t done = writer->failure ? held + bytes : (size_t)LAM_MAX(written, 0);
    writer->full = done < held + bytes;
    if (done < held) {
        writer->start += done;
        return 0;
    }
    writer->start = writer->end = 0;
    return done - held;
}

void lam_writer_flush(struct lam_writer *writer, int socket)
{
    if (lam_writer_holds(writer))
        write_out(writer, socket, NULL, 0);
    writer->burst = 0;
    /* A rank with many peers must not keep a large buffer for each. */
    if (!lam_writer_holds(writer) && writer->room > (size_t)2 * BATCH_BYTES) {
        free(writer->held);
        writer->held = NULL;
        writer->room = 0;
    }
}

static bool joins_batch(struct lam_writer *writer, const struct lam_envelope *envelope)
{
    if (envelope->flags & LAM_FRAME_LEADS)
        return writer->end < BATCH_BYTES;
    if (!(envelope->flags & LAM_FRAME_MAY_WAIT) || envelope->length > SMALL_BYTES) {
        writer->burst = 0;
        return false;
    }
    int64_t now = lam_clock_us();
    writer->burst = now - writer->burst_us < BURST_GAP_US ? writer->burst + 1 : 1;
    writer->burst_us = now;
    return writer->burst > BURST_FRAMES && writer->end < BATCH_BYTES;
}

long lam_writer_send(struct lam_writer *writer, int socket, const struct lam_envelope *envelope,
                     const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    if (writer->full && (bytes > SMALL_BYTES || writer->end > BATCH_BYTES))
        return LAM_RPI_FULL;
    struct lam_tcp_header header = {LAM_MIN(bytes, FRAME_BYTES), *envelope};
    lam_writer_hold(writer, &header, sizeof header);
    if (header.bytes > SMALL_BYTES && !data->layout) {
        const char *span = (const char *)data->base + offset;
        size_t written = write_out(writer, socket, span, header.bytes);
        if (written < header.bytes)
            lam_writer_hold(writer, span + written, header.bytes - written);
    } else {
        lam_data_read(data, offset, reserve(writer, header.bytes), header.bytes);
        if (!writer->full && !joins_batch(writer, envelope))
            write_out(writer, socket, NULL, 0);
    }
    /* Data that was dropped must wait to hear of the loss. */
    return writer->failure && header.bytes > 0 ? LAM_RPI_FULL : (long)header.bytes;
}

static bool deliver(struct lam_reader *reader, struct lam_endpoint *endpoint, const char *bytes,
                    size_t count)
{
    bool go_on = lam_endpoint_deliver(endpoint, &reader->header.envelope, bytes, count);
    reader->header.envelope.flags |= LAM_FRAME_CONTINUED;
    reader->remaining -= count;
    return go_on;
}

/* Delivers all the frames and parts of frames in a buffer. Returns whether to read more. */
static bool parse(struct lam_reader *reader, struct lam_endpoint *endpoint, const char *at,
                  const char *end)
{
    bool go_on = true;
    while (at < end && reader->remaining != GOODBYE) {
        if (reader->remaining == 0) {
            size_t part = LAM_MIN(sizeof reader->header - reader->header_bytes, (size_t)(end - at));
            memcpy((char *)&reader->header + reader->header_bytes, at, part);
            at += part;
            reader->header_bytes = (reader->header_bytes + part) % sizeof reader->header;
            if (reader->header_bytes > 0)
                break;
            reader->remaining = reader->header.bytes;
            if (reader->remaining == GOODBYE)
                return false;
        }
        size_t count = LAM_MIN(reader->remaining, (uint64_t)(end - at));
        go_on = deliver(reader, endpoint, at, count);
        at += count;
    }
    return go_on;
}

enum lam_read_result lam_reader_read(struct lam_reader *reader, int socket,
                                     struct lam_staging *staging, struct lam_endpoint *endpoint)
{
    char *staged = staging->bytes;
    enum lam_read_result result = LAM_READ_NOTHING;
    for (int reads = 0; reads < READS_PER_POLL; reads++) {
        char *place =
            reader->remaining >= IN_PLACE_BYTES
                ? lam_endpoint_place(endpoint, &reader->header.envelope, reader->remaining)
                : NULL;
        /* After data that went into place, more of the same is likely: take only its header. */
        size_t in_place = place ? reader->remaining : 0;
        size_t to_stage = reader->remaining > 0 ? sizeof staging->bytes : FIRST_READ_BYTES;
        struct iovec parts[] = {{place, in_place},
                                {staged, place ? sizeof reader->header : to_stage}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
        ssize_t got = place ? recvmsg(socket, &message, MSG_DONTWAIT)
                            : recv(socket, staged, to_stage, MSG_DONTWAIT);
        if (got < 0 && lam_tcp_may_retry("receive", &reader->short_since_us))
            break;
        if (got <= 0) {
            errno = got == 0 ? 0 : errno;
            return LAM_READ_BROKEN;
        }
        result = LAM_READ_SOME;
        reader->short_since_us = 0;
        size_t placed = LAM_MIN((size_t)got, in_place);
        bool go_on = placed == 0 || deliver(reader, endpoint, place, placed);
        go_on &= parse(reader, endpoint, staged, staged + ((size_t)got - placed));
        if (reader->remaining == GOODBYE)
            return LAM_READ_GOODBYE;
        if (!go_on || (size_t)got < in_place + parts[1].iov_len)
            break;
    }
    return result;
}
