/* Reads a link's stream from its connection, and delivers the frames. */
#include "rpi/tcp/reader.h"

#include "rpi/tcp/writer.h"

#include <errno.h>

enum {
    /* Data with at least this much to come is read or decrypted straight into its place. */
    IN_PLACE_BYTES = 4 << 10,
    FIRST_READ_BYTES = 16 << 10,
    /* What is read beyond a long record: a header's record, and the length of the next. */
    LOOK_AHEAD_BYTES = 128,
    READS_PER_POLL = 8,
};

_Static_assert(LAM_TCP_BLOCK_DATA_BYTES + LAM_CIPHER_OVERHEAD_BYTES + LOOK_AHEAD_BYTES <=
                   LAM_TCP_BLOCK_BYTES,
               "a record fits a block");

/* Whether to read again. */
enum read_result { READ_ON, READ_ENOUGH, READ_BROKEN };

static void take_header(struct lam_tcp_link *link)
{
    const struct lam_tcp_header *header = &link->header;
    if (header->received > link->outbox.acknowledged && header->received <= link->written)
        lam_tcp_link_acknowledge(link, header->received);
    link->remaining = header->bytes;
    link->peer_leaving = header->flags & LAM_TCP_LEAVING;
    if (!(header->flags & LAM_TCP_BARE)) {
        link->peer_parted = false;
    } else if (header->flags & LAM_TCP_PARTS) {
        link->peer_parted = true;
        if (!link->parted)
            lam_tcp_send_bare(link, LAM_TCP_PARTS | LAM_TCP_ASKS);
    }
}

/* Takes the next bytes of the current frame. Returns whether to read more. */
static inline bool deliver(struct lam_tcp_link *link, const char *bytes, size_t count)
{
    struct lam_tcp_header *header = &link->header;
    link->remaining -= count;
    if (header->flags & LAM_TCP_ASKS && link->remaining == 0)
        link->owes_acknowledgement = true;
    if (header->flags & LAM_TCP_BARE)
        return true;
    bool go_on = lam_endpoint_deliver(link->endpoint, &header->envelope, bytes, count);
    header->envelope.flags |= LAM_FRAME_CONTINUED;
    return go_on;
}

/* Takes the next bytes of the stream, which may be in their place already if they are all of one
 * frame's data. Returns whether to read more. */
static bool parse(struct lam_tcp_link *link, const char *at, size_t count)
{
    /* What the engine sends in answer to a frame then acknowledges that frame. */
    link->received += count;
    bool go_on = true;
    for (const char *end = at + count; at < end;) {
        if (link->remaining == 0) {
            if (LAM_LIKELY(link->header_bytes == 0 && (size_t)(end - at) >= sizeof link->header)) {
                memcpy(&link->header, at, sizeof link->header);
                at += sizeof link->header;
            } else {
                size_t part = LAM_MIN(sizeof link->header - link->header_bytes, (size_t)(end - at));
                memcpy((char *)&link->header + link->header_bytes, at, part);
                at += part;
                link->header_bytes = (link->header_bytes + part) % sizeof link->header;
                if (link->header_bytes > 0)
                    break;
            }
            take_header(link);
        }
        size_t piece = LAM_MIN(link->remaining, (uint64_t)(end - at));
        go_on = deliver(link, at, piece);
        at += piece;
    }
    return go_on;
}

static enum read_result read_plain(struct lam_tcp_link *link, char *staged)
{
    char *place = link->remaining >= IN_PLACE_BYTES
                      ? lam_endpoint_place(link->endpoint, &link->header.envelope, link->remaining)
                      : NULL;
    /* After data that goes into place, more of the same is likely: take only its header. */
    size_t in_place = place ? link->remaining : 0;
    size_t to_stage = place                 ? sizeof link->header
                      : link->remaining > 0 ? LAM_TCP_BLOCK_DATA_BYTES
                                            : FIRST_READ_BYTES;
    struct iovec parts[] = {{place, in_place}, {staged, to_stage}};
    long got = lam_tcp_connection_read(link->connection, parts + !place, place ? 2 : 1);
    if (got < 0)
        return READ_BROKEN;
    size_t placed = LAM_MIN((size_t)got, in_place);
    bool go_on = placed == 0 || parse(link, place, placed);
    go_on &= parse(link, staged, (size_t)got - placed);
    return go_on && (size_t)got == in_place + to_stage ? READ_ON : READ_ENOUGH;
}

static enum read_result open_record(struct lam_tcp_link *link, char *record, uint32_t length)
{
    char *to = length >= IN_PLACE_BYTES && length <= link->remaining
                   ? lam_endpoint_hidden_place(link->endpoint, &link->header.envelope, length)
                   : NULL;
    if (!to)
        to = record + LAM_CIPHER_LENGTH_BYTES;
    if (!lam_cipher_open(&link->connection->sealing->receiving, to, record))
        return READ_BROKEN;
    return parse(link, to, length) ? READ_ON : READ_ENOUGH;
}

/* Opens the records that are complete, and moves the rest to the start of the block. */
static enum read_result open_records(struct lam_tcp_link *link, struct lam_tcp_leftover *input)
{
    enum read_result result = READ_ON;
    size_t at = 0;
    while (input->end - at >= LAM_CIPHER_LENGTH_BYTES) {
        uint32_t length = lam_cipher_length(input->block + at);
        if (length > LAM_TCP_BLOCK_DATA_BYTES)
            return READ_BROKEN;
        if (input->end - at < length + LAM_CIPHER_OVERHEAD_BYTES)
            break;
        if ((result = open_record(link, input->block + at, length)) == READ_BROKEN)
            return READ_BROKEN;
        at += length + LAM_CIPHER_OVERHEAD_BYTES;
    }
    input->end -= at;
    if (at > 0 && input->end > 0)
        memmove(input->block, input->block + at, input->end);
    return result;
}

static enum read_result read_sealed(struct lam_tcp_link *link, struct lam_tcp_leftover *input)
{
    size_t length = input->end >= LAM_CIPHER_LENGTH_BYTES ? lam_cipher_length(input->block) : 0;
    size_t wanted = length < FIRST_READ_BYTES
                        ? FIRST_READ_BYTES
                        : length + LAM_CIPHER_OVERHEAD_BYTES + LOOK_AHEAD_BYTES - input->end;
    long got = lam_tcp_connection_read(link->connection,
                                       &(struct iovec){input->block + input->end, wanted}, 1);
    if (got < 0)
        return READ_BROKEN;
    input->end += (size_t)got;
    enum read_result result = open_records(link, input);
    if (result == READ_BROKEN)
        errno = EBADMSG;
    return result == READ_ON && (size_t)got < wanted ? READ_ENOUGH : result;
}

bool lam_tcp_read(struct lam_tcp_link *link)
{
    struct lam_tcp_sealing *sealing = link->connection->sealing;
    struct lam_tcp_leftover unkept = {0}, *input = sealing ? &sealing->incomplete : &unkept;
    if (!input->block)
        input->block = lam_tcp_blocks_take(&link->tcp->blocks);
    enum read_result result = READ_ON;
    for (int reads = 0; result == READ_ON && reads < READS_PER_POLL; reads++)
        result = sealing ? read_sealed(link, input) : read_plain(link, input->block);
    int cause = result == READ_BROKEN ? errno : 0;
    if (input->end == 0) {
        lam_tcp_blocks_give(&link->tcp->blocks, input->block);
        input->block = NULL;
    }
    if (result == READ_BROKEN) {
        errno = cause;
        return false;
    }
    if (link->owes_acknowledgement)
        lam_tcp_acknowledge_soon(link);
    return true;
}
