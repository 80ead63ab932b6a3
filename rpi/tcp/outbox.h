/* The part of a link's stream that the peer has not acknowledged, kept so that it can be resent.
 *
 *             acknowledged                                                      end
 *                  ▼                                                             ▼
 *     ... ═══╡ copied bytes ╞═╡ borrowed span ╞═╡ copied ╞═╡ borrowed ╞═╡ copied  room ╞
 *
 * A position counts bytes from the start of the stream. Short frames are copied. A long message
 * stays in the sender's buffer, and the outbox holds only its headers. */
#pragma once

#include "liblam/util/list.h"
#include "rpi/tcp/blocks.h"
#include "rpi/transport/data.h"

#include <sys/uio.h>

struct lam_outbox {
    uint64_t acknowledged, end;
    char *next;  /* Where the byte at `end` would go in the last segment. */
    size_t room; /* How many fit there. */
    uint64_t borrowed_bytes;
    struct lam_list segments;
    struct lam_tcp_blocks *blocks;
};

void lam_outbox_create(struct lam_outbox *outbox, struct lam_tcp_blocks *blocks);

/* Drops everything, as if it had been acknowledged. The outbox then holds no memory. */
void lam_outbox_clear(struct lam_outbox *outbox);

/* Starts a segment for the next `count` bytes, or for a block's worth of them. */
void lam_outbox_grow(struct lam_outbox *outbox, size_t count);

/* Adds `count` bytes in one piece, at most a block's worth, for the caller to fill in. */
static inline char *lam_outbox_reserve(struct lam_outbox *outbox, size_t count)
{
    if (LAM_UNLIKELY(count > outbox->room))
        lam_outbox_grow(outbox, count);
    char *reserved = outbox->next;
    outbox->next += count;
    outbox->room -= count;
    outbox->end += count;
    return reserved;
}

void lam_outbox_copy(struct lam_outbox *outbox, const struct lam_data *data, uint64_t offset,
                     size_t count);

/* Adds a span without copying it. A loan is one or more of them, and `ends_loan` marks its last. */
void lam_outbox_borrow(struct lam_outbox *outbox, const void *span, size_t count, bool ends_loan);

/* Describes the bytes from `position` on in up to `room` parts, and returns how many it used. */
int lam_outbox_gather(const struct lam_outbox *outbox, uint64_t position, struct iovec *parts,
                      int room);

/* These two return how many loans they have ended. */

/* Drops what lies before `position`, which is beyond `acknowledged` and not beyond `end`. */
int lam_outbox_acknowledge(struct lam_outbox *outbox, uint64_t position);

/* Replaces what is borrowed with copies. */
int lam_outbox_copy_loans(struct lam_outbox *outbox);

/* How much is kept, beside what is borrowed. */
static inline int64_t lam_outbox_copied_bytes(const struct lam_outbox *outbox)
{
    return (int64_t)(outbox->end - outbox->acknowledged - outbox->borrowed_bytes);
}
