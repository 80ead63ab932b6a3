/* Keeps logs of one-sided accesses, and sweeps them for conflicts. */
#include "libmpi/check/accesses.h"

#include "liblam/util/array.h"
#include "libmpi/check/finding.h"
#include "libmpi/core/call.h"
#include "libmpi/datatype/cursor.h"

#include <stdlib.h>

enum { MOST_SPANS = 1 << 14, MOST_SPANS_EACH = 1 << 10, MOST_SORTS = 16 };

static uint64_t operation_count;

static void add_span(struct lam_access_log *log, struct lam_logged_span span)
{
    struct lam_logged_span *last = log->count > 0 ? &log->spans[log->count - 1] : NULL;
    if (last && last->issued == span.issued && last->high == span.low)
        last->high = span.high;
    else
        *LAM_ARRAY_APPEND(log->spans, log->count) = span;
}

void lam_access_log_add(struct lam_access_log *log, const struct lam_window_access *access,
                        int64_t bytes)
{
    const struct lam_type *type = access->remote.type, *element = type->uniform;
    bool is_atomic = access->sort & LAM_ACCESS_ATOMIC;
    int64_t start;
    if (__builtin_mul_overflow(access->remote.displacement,
                               access->win->targets[access->remote.rank].unit, &start) ||
        (is_atomic && !element))
        return;
    struct lam_logged_span span = {.issued = ++operation_count,
                                   .completed = UINT64_MAX,
                                   .origin = access->win->comm->rank,
                                   .site = lam_call_site(lam_call),
                                   .writes = access->sort & LAM_ACCESS_PUT,
                                   .fetches = access->sort & LAM_ACCESS_GET};
    if (is_atomic) {
        span.element_bytes = (uint8_t)element->extent;
        span.is_real = element->class == LAM_CLASS_REAL || element->class == LAM_CLASS_COMPLEX;
        /* The spans of a pair with a gap are no whole elements. */
        if (!element->dense)
            span.element_bytes = 1;
    }
    /* The program may complete a fetch through its request, at any moment. */
    if (access->has_request && span.fetches)
        span.completed = span.issued;
    struct lam_cursor cursor;
    if (!type->dense)
        lam_cursor_seek(&cursor, lam_type_program(type), 0);
    for (int i = 0; bytes > 0 && i < MOST_SPANS_EACH && log->count < MOST_SPANS; i++) {
        struct lam_span next =
            type->dense ? (struct lam_span){type->true_lb, bytes} : lam_cursor_next(&cursor, bytes);
        if (__builtin_add_overflow(start, next.offset, &span.low) ||
            __builtin_add_overflow(span.low, next.bytes, &span.high))
            break;
        add_span(log, span);
        bytes -= next.bytes;
    }
    log->is_partial |= bytes > 0;
}

void lam_access_log_flush_locally(struct lam_access_log *log)
{
    for (; log->settled < log->count; log->settled++) {
        struct lam_logged_span *span = &log->spans[log->settled];
        if (span->fetches)
            span->completed = LAM_MIN(span->completed, operation_count);
    }
}

void lam_access_log_put(const struct lam_access_log *log, struct lam_wire *wire)
{
    lam_site_id *ids = NULL;
    size_t id_count = 0;
    lam_wire_put_number(wire, log->is_partial);
    lam_wire_put_number(wire, (int64_t)log->count);
    for (size_t i = 0; i < log->count; i++) {
        struct lam_logged_span span = log->spans[i];
        for (span.site = 0; span.site < id_count && ids[span.site] != log->spans[i].site;)
            span.site++;
        if (span.site == id_count)
            *LAM_ARRAY_APPEND(ids, id_count) = log->spans[i].site;
        lam_wire_put_raw(wire, &span, sizeof span);
    }
    for (size_t i = 0; i < id_count; i++) {
        struct lam_site site;
        lam_site_describe(&site, ids[i]);
        lam_wire_put_raw(wire, &site, sizeof site);
    }
    free(ids);
}

void lam_access_log_merge(struct lam_access_log *log, struct lam_wire *wire)
{
    log->is_partial |= lam_wire_get_number(wire) != 0;
    for (int64_t left = lam_wire_get_number(wire); left > 0; left--) {
        struct lam_logged_span *span = LAM_ARRAY_APPEND(log->spans, log->count);
        lam_wire_get_raw(wire, span, sizeof *span);
        span->site += (uint32_t)log->site_count;
    }
    while (lam_wire_has_more(wire))
        lam_wire_get_raw(wire, LAM_ARRAY_APPEND(log->sites, log->site_count), sizeof *log->sites);
}

void lam_access_log_site(const struct lam_access_log *log, const struct lam_logged_span *span,
                         struct lam_site *site)
{
    if (log->sites)
        *site = log->sites[span->site];
    else
        lam_site_describe(site, span->site);
}

static int compare_starts(const void *left, const void *right)
{
    const struct lam_logged_span *a = left, *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

static bool have_same_elements(const struct lam_logged_span *a, const struct lam_logged_span *b)
{
    return a->element_bytes == b->element_bytes && a->is_real == b->is_real &&
           (!a->element_bytes || (a->low - b->low) % a->element_bytes == 0);
}

/* Of spans that overlap. Libraries accumulate bytes as a put that keeps its order, whatever type
 * the memory has, so that passes. */
static bool conflict(const struct lam_logged_span *a, const struct lam_logged_span *b)
{
    if (!a->writes && !b->writes)
        return false;
    if (a->origin == b->origin && (a->completed < b->issued || b->completed < a->issued))
        return false;
    if (!a->element_bytes || !b->element_bytes)
        return true;
    return a->element_bytes > 1 && b->element_bytes > 1 && !have_same_elements(a, b);
}

static void report(const struct lam_access_log *log, const struct lam_logged_span *a,
                   const struct lam_logged_span *b, const struct lam_win *win, int target)
{
    struct lam_site sites[2];
    lam_access_log_site(log, a, &sites[0]);
    lam_access_log_site(log, b, &sites[1]);
    /* The same two calls are one finding, whichever comes first. */
    int first = sites[0].key > sites[1].key;
    lam_finding_report(&sites[first], &sites[!first],
                       "one-sided accesses conflict: %s and %s both reach bytes %jd to %jd of rank "
                       "%d in %s, %s",
                       sites[first].call, sites[!first].call, (intmax_t)b->low,
                       (intmax_t)LAM_MIN(a->high, b->high) - 1, target, win->comm->name,
                       a->element_bytes && b->element_bytes ? "as different elements"
                       : a->issued == b->issued && a->origin == b->origin
                           ? "since the target's datatype overlaps itself"
                           : "with no synchronisation between them");
}

/* Of the earlier spans of each sort, the sweep keeps just the one that reaches furthest. */
void lam_access_log_check(struct lam_access_log *log, const struct lam_win *win, int target)
{
    if (log->count < 2)
        return;
    qsort(log->spans, log->count, sizeof *log->spans, compare_starts);
    const struct lam_logged_span *furthest[MOST_SORTS], *reported[2] = {0};
    int sort_count = 0;
    for (const struct lam_logged_span *span = log->spans; span < log->spans + log->count; span++) {
        int own = sort_count;
        for (int i = 0; i < sort_count; i++) {
            const struct lam_logged_span *other = furthest[i];
            bool is_repeat =
                reported[0] && reported[0]->site == other->site && reported[1]->site == span->site;
            if (other->high > span->low && conflict(other, span) && !is_repeat)
                report(log, reported[0] = other, reported[1] = span, win, target);
            if (other->writes == span->writes && have_same_elements(other, span))
                own = i;
        }
        if (own == sort_count && sort_count < MOST_SORTS)
            furthest[sort_count++] = span;
        else if (own < sort_count && span->high >= furthest[own]->high)
            furthest[own] = span;
    }
}

void lam_access_log_clear(struct lam_access_log *log)
{
    free(log->spans);
    free(log->sites);
    *log = (struct lam_access_log){0};
}
