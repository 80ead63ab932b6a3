/* Keeps a stream's unacknowledged bytes in a list of segments. */
#include "rpi/tcp/outbox.h"

#include <assert.h>

/* A link that carries little needs no more than this, however many peers a rank has. */
enum { SMALL_SEGMENT_BYTES = 1 << 10 };

/* It ends where the next one starts, and the last one at the outbox's end. */
struct outbox_segment {
    struct lam_list member;
    uint64_t start;
    const char *bytes;
    enum { SEGMENT_SMALL, SEGMENT_BLOCK, SEGMENT_BORROWED } kind;
    bool ends_loan;
    char own[];
};

_Static_assert(sizeof(struct outbox_segment) + LAM_TCP_BLOCK_DATA_BYTES <= LAM_TCP_BLOCK_BYTES,
               "a segment fits a block");

static struct outbox_segment *segment_at(const struct lam_list *member)
{
    return LAM_CONTAINER(member, struct outbox_segment, member);
}

static bool is_last(const struct lam_outbox *outbox, const struct outbox_segment *segment)
{
    return segment->member.next == &outbox->segments;
}

static uint64_t end_of(const struct lam_outbox *outbox, const struct outbox_segment *segment)
{
    return is_last(outbox, segment) ? outbox->end : segment_at(segment->member.next)->start;
}

void lam_outbox_create(struct lam_outbox *outbox, struct lam_tcp_blocks *blocks)
{
    *outbox = (struct lam_outbox){.blocks = blocks};
    lam_list_init(&outbox->segments);
}

static void drop(struct lam_outbox *outbox, struct outbox_segment *segment)
{
    if (is_last(outbox, segment))
        outbox->room = 0;
    lam_list_remove(&segment->member);
    if (segment->kind == SEGMENT_BLOCK)
        lam_tcp_blocks_give(outbox->blocks, segment);
    else
        free(segment);
}

void lam_outbox_clear(struct lam_outbox *outbox)
{
    LAM_LIST_EACH(segment, &outbox->segments, struct outbox_segment, member)
        drop(outbox, segment);
    outbox->acknowledged = outbox->end;
    outbox->borrowed_bytes = 0;
}

void lam_outbox_grow(struct lam_outbox *outbox, size_t count)
{
    const struct outbox_segment *last =
        lam_list_empty(&outbox->segments) ? NULL : segment_at(outbox->segments.previous);
    bool small = count <= SMALL_SEGMENT_BYTES && (!last || last->kind == SEGMENT_BORROWED);
    struct outbox_segment *segment =
        small ? lam_reallocate(NULL, 1, sizeof *segment + SMALL_SEGMENT_BYTES)
              : lam_tcp_blocks_take(outbox->blocks);
    *segment = (struct outbox_segment){
        .start = outbox->end, .bytes = segment->own, .kind = small ? SEGMENT_SMALL : SEGMENT_BLOCK};
    lam_list_append(&outbox->segments, &segment->member);
    outbox->next = segment->own;
    outbox->room = small ? SMALL_SEGMENT_BYTES : LAM_TCP_BLOCK_DATA_BYTES;
}

void lam_outbox_copy(struct lam_outbox *outbox, const struct lam_data *data, uint64_t offset,
                     size_t count)
{
    while (count > 0) {
        if (outbox->room == 0)
            lam_outbox_grow(outbox, count);
        size_t piece = LAM_MIN(count, outbox->room);
        lam_data_read(data, offset, lam_outbox_reserve(outbox, piece), piece);
        offset += piece;
        count -= piece;
    }
}

void lam_outbox_borrow(struct lam_outbox *outbox, const void *span, size_t count, bool ends_loan)
{
    struct outbox_segment *segment = lam_reallocate(NULL, 1, sizeof *segment);
    *segment = (struct outbox_segment){
        .start = outbox->end, .bytes = span, .kind = SEGMENT_BORROWED, .ends_loan = ends_loan};
    lam_list_append(&outbox->segments, &segment->member);
    outbox->room = 0;
    outbox->end += count;
    outbox->borrowed_bytes += count;
}

int lam_outbox_gather(const struct lam_outbox *outbox, uint64_t position, struct iovec *parts,
                      int room)
{
    assert(position >= outbox->acknowledged && position <= outbox->end);
    if (position == outbox->end)
        return 0;
    const struct outbox_segment *segment = segment_at(outbox->segments.previous);
    while (segment->start > position)
        segment = segment_at(segment->member.previous);
    int count = 0;
    for (; position < outbox->end && count < room; segment = segment_at(segment->member.next)) {
        uint64_t end = end_of(outbox, segment);
        parts[count++] =
            (struct iovec){(char *)segment->bytes + (position - segment->start), end - position};
        position = end;
    }
    return count;
}

int lam_outbox_acknowledge(struct lam_outbox *outbox, uint64_t position)
{
    assert(position > outbox->acknowledged && position <= outbox->end);
    uint64_t before = outbox->acknowledged;
    outbox->acknowledged = position;
    int loans = 0;
    LAM_LIST_EACH(segment, &outbox->segments, struct outbox_segment, member) {
        uint64_t end = end_of(outbox, segment);
        if (segment->kind == SEGMENT_BORROWED)
            outbox->borrowed_bytes -= LAM_MIN(end, position) - LAM_MAX(segment->start, before);
        if (end > position)
            break;
        if (segment->kind == SEGMENT_SMALL && is_last(outbox, segment)) {
            /* An exchange of small messages thus stays in the same few cache lines. */
            segment->start = end;
            outbox->next = segment->own;
            outbox->room = SMALL_SEGMENT_BYTES;
        } else {
            loans += segment->ends_loan;
            drop(outbox, segment);
        }
    }
    return loans;
}

int lam_outbox_copy_loans(struct lam_outbox *outbox)
{
    struct lam_outbox old = *outbox;
    lam_list_append(&outbox->segments, &old.segments); /* The segments move to the old one. */
    lam_list_remove(&outbox->segments);
    lam_outbox_create(outbox, old.blocks);
    outbox->acknowledged = outbox->end = old.acknowledged;
    int loans = 0;
    LAM_LIST_EACH(segment, &old.segments, struct outbox_segment, member) {
        lam_outbox_copy(outbox, &(struct lam_data){.base = (void *)segment->bytes},
                        outbox->end - segment->start, end_of(&old, segment) - outbox->end);
        loans += segment->ends_loan;
        drop(&old, segment);
    }
    return loans;
}
