/* Keeps the spans of memory that pending operations use, in two search trees: of those that are
 * written, and of those that are only read. No spans in a tree overlap. One that is read twice at
 * once is therefore kept only for the first reader. */
#include "libmpi/check/pending.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "libmpi/check/finding.h"
#include "libmpi/datatype/cursor.h"
#include "libmpi/gpu/survey.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Of one buffer. A span costs far more here than it does to send. */
enum { MOST_SPANS = 1024 };

struct lam_pending_span {
    uintptr_t start, end;
    int64_t position; /* Of its start, in the buffer's data. */
    bool is_room;
    void **tree;
    struct lam_call_footprint *owner;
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

static void report_pending(const struct lam_suspicion *overlap)
{
    struct lam_site first, second;
    lam_site_describe(&first, overlap->sites[0]);
    lam_site_describe(&second, overlap->sites[1]);
    lam_finding_report(&first, &second,
                       "buffers overlap on rank %d: %s of %s, which is still pending, and %s of %s",
                       first.rank, overlap->names[0], first.call, overlap->names[1], second.call);
}

static void report_within_call(const struct lam_suspicion *overlap)
{
    struct lam_site site;
    lam_site_describe(&site, overlap->sites[0]);
    if (strcmp(overlap->names[0], overlap->names[1]) != 0)
        lam_finding_report(&site, NULL, "buffers overlap on rank %d: %s and %s of %s", site.rank,
                           overlap->names[0], overlap->names[1], site.call);
    else
        lam_finding_report(&site, NULL, "parts of %s of %s overlap on rank %d, but are written",
                           overlap->names[0], site.call, site.rank);
}

static struct lam_suspect suspect_at(const struct lam_pending_span *span, uintptr_t address)
{
    return (struct lam_suspect){span->is_room ? &span->owner->suspicions : NULL,
                                span->position + (int64_t)(address - span->start)};
}

static void suspect_overlap(const struct lam_pending_span *old, const struct lam_pending_span *new)
{
    uintptr_t shared = LAM_MAX(old->start, new->start);
    struct lam_suspicion overlap = {old->owner == new->owner ? report_within_call : report_pending,
                                    .sites = {old->owner->site, new->owner->site},
                                    .names = {old->name, new->name}};
    lam_suspect(overlap, suspect_at(old, shared), suspect_at(new, shared));
}

/* Returns false if the span overlaps another. */
static bool claim_span(struct lam_call_footprint *footprint, const struct lam_shown_buffer *shown,
                       struct lam_span part, int64_t position)
{
    bool writes = shown->direction & LAM_WRITES;
    uintptr_t start = (uintptr_t)lam_address_plus(shown->buffer.base, part.offset);
    struct lam_pending_span span = {.start = start,
                                    .end = start + (uintptr_t)part.bytes,
                                    .position = position,
                                    .is_room =
                                        footprint->receives && shown->direction == LAM_WRITES,
                                    .tree = writes ? &written_spans : &read_spans,
                                    .owner = footprint,
                                    .name = shown->name,
                                    .next = footprint->spans};
    struct lam_pending_span **writer = tfind(&span, &written_spans, by_place);
    struct lam_pending_span **reader = tfind(&span, &read_spans, by_place);
    if (writer || (reader && writes)) {
        suspect_overlap(writer ? *writer : *reader, &span);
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
        claim_span(footprint, shown, (struct lam_span){type->true_lb, left}, 0);
        return;
    }
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, lam_type_program(type), 0);
    for (int i = 0; i < MOST_SPANS && left > 0; i++) {
        struct lam_span part = lam_cursor_next(&cursor, left);
        if (!claim_span(footprint, shown, part, lam_buffer_bytes(shown->buffer) - left))
            return;
        left -= part.bytes;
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
    lam_suspicions_settle(&footprint->suspicions, 0);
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

bool lam_buffer_is_mapped(struct lam_buffer buffer)
{
    struct lam_range reach = lam_type_reach(buffer.type, buffer.count);
    struct lam_gpu_survey survey = {0};
    if (lam_gpu)
        lam_gpu_survey_buffer(&survey, buffer);
    return !survey.on_gpu && is_mapped(buffer.base, reach.low) &&
           is_mapped(buffer.base, reach.high - 1);
}

uint64_t lam_buffer_checksum(struct lam_buffer buffer)
{
    int64_t bytes = lam_buffer_bytes(buffer);
    if (!lam_buffer_is_mapped(buffer))
        return 0;
    if (buffer.type->dense)
        return XXH64(lam_address_plus(buffer.base, buffer.type->true_lb), (size_t)bytes, 0);
    uint64_t sum = 0;
    char packed[4096];
    for (int64_t at = 0; at < bytes; at += sizeof packed) {
        int64_t length = LAM_MIN(bytes - at, (int64_t)sizeof packed);
        lam_program_pack(lam_type_program(buffer.type), buffer.base, at, packed, length);
        sum = XXH64(packed, (size_t)length, sum);
    }
    return sum;
}
