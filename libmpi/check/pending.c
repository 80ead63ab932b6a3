/* Keeps the spans of memory that pending operations use, in two search trees: of those that are
 * written, and of those that are only read. No spans in a tree overlap. One that is read twice at
 * once is therefore kept only for the first reader. */
#include "libmpi/check/pending.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "libmpi/check/finding.h"
#include "libmpi/datatype/cursor.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Of one buffer. A span costs far more here than it does to send. */
enum { MOST_SPANS = 1024 };

struct lam_pending_span {
    uintptr_t start, end;
    void **tree;
    const struct lam_call_footprint *owner;
    const char *name;              /* Of the argument. */
    struct lam_pending_span *next; /* Of the same owner. */
};

static void *written_spans, *read_spans;

/* Spans that overlap are equal. */
static int by_place(const void *left, const void *right)
{
    const struct lam_pending_span *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static void report_overlap(const struct lam_pending_span *old, const struct lam_pending_span *new)
{
    struct lam_site first, second;
    lam_site_describe(&first, old->owner->site);
    lam_site_describe(&second, new->owner->site);
    if (old->owner != new->owner)
        lam_finding_report(&first, &second,
                           "buffers overlap on rank %d: %s of %s, which is still pending, and %s "
                           "of %s",
                           first.rank, old->name, first.call, new->name, second.call);
    else if (strcmp(old->name, new->name) != 0)
        lam_finding_report(&first, NULL, "buffers overlap on rank %d: %s and %s of %s", first.rank,
                           old->name, new->name, first.call);
    else
        lam_finding_report(&first, NULL, "parts of %s of %s overlap on rank %d, but are written",
                           new->name, first.call, first.rank);
}

/* Returns false if it has reported the span. */
static bool claim_span(struct lam_call_footprint *footprint, const struct lam_shown_buffer *shown,
                       struct lam_span part)
{
    bool writes = shown->direction & LAM_WRITES;
    uintptr_t start = (uintptr_t)lam_address_plus(shown->buffer.base, part.offset);
    struct lam_pending_span span = {start,
                                    start + (uintptr_t)part.bytes,
                                    writes ? &written_spans : &read_spans,
                                    footprint,
                                    shown->name,
                                    footprint->spans};
    struct lam_pending_span **writer = tfind(&span, &written_spans, by_place);
    struct lam_pending_span **reader = tfind(&span, &read_spans, by_place);
    if (writer || (reader && writes)) {
        report_overlap(writer ? *writer : *reader, &span);
        return false;
    }
    if (!reader) {
        footprint->spans = lam_duplicate(&span, 1, sizeof span);
        lam_tree_insert(footprint->spans, span.tree, by_place);
    }
    return true;
}

static void claim_buffer(struct lam_call_footprint *footprint, const struct lam_shown_buffer *shown)
{
    const struct lam_type *type = shown->buffer.type;
    int64_t left = lam_buffer_bytes(shown->buffer);
    if (type->dense) {
        claim_span(footprint, shown, (struct lam_span){type->true_lb, left});
        return;
    }
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, lam_type_program(type), 0);
    for (int i = 0; i < MOST_SPANS && left > 0; i++) {
        struct lam_span part = lam_cursor_next(&cursor, left);
        left -= part.bytes;
        if (!claim_span(footprint, shown, part))
            return;
    }
}

void lam_footprint_add(struct lam_call_footprint *footprint, const struct lam_shown_buffer *buffer)
{
    *LAM_ARRAY_APPEND(footprint->buffers, footprint->count) = *buffer;
    lam_type_hold(buffer->buffer.type);
}

void lam_footprint_claim(struct lam_call_footprint *footprint)
{
    while (footprint->claimed < footprint->count)
        claim_buffer(footprint, &footprint->buffers[footprint->claimed++]);
}

void lam_footprint_release(struct lam_call_footprint *footprint)
{
    while (footprint->spans) {
        struct lam_pending_span *span = footprint->spans;
        footprint->spans = span->next;
        tdelete(span, span->tree, by_place);
        free(span);
    }
    footprint->claimed = 0;
}

void lam_footprint_clear(struct lam_call_footprint *footprint)
{
    lam_footprint_release(footprint);
    while (footprint->count > 0)
        lam_type_release(footprint->buffers[--footprint->count].buffer.type);
    free(footprint->buffers);
    footprint->buffers = NULL;
}

static bool is_mapped(const void *base, int64_t offset)
{
    uintptr_t page = (uintptr_t)lam_address_plus(base, offset) & -(uintptr_t)getpagesize();
    return msync((void *)page, 1, MS_ASYNC) == 0 || errno != ENOMEM;
}

uint64_t lam_buffer_checksum(struct lam_buffer buffer, int64_t most_bytes)
{
    struct lam_range reach = lam_type_reach(buffer.type, buffer.count);
    if (!is_mapped(buffer.base, reach.low) || !is_mapped(buffer.base, reach.high - 1))
        return 0;
    int64_t bytes = LAM_MIN(lam_buffer_bytes(buffer), most_bytes);
    if (buffer.type->dense)
        return XXH64(lam_address_plus(buffer.base, reach.low), (size_t)bytes, 0);
    uint64_t sum = 0;
    char packed[4096];
    for (int64_t at = 0; at < bytes; at += sizeof packed) {
        int64_t length = LAM_MIN(bytes - at, (int64_t)sizeof packed);
        lam_program_pack(lam_type_program(buffer.type), buffer.base, at, packed, length);
        sum = XXH64(packed, (size_t)length, sum);
    }
    return sum;
}
