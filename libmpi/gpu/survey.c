/* Asks the driver about as few addresses as will do. */
#include "libmpi/gpu/survey.h"

#include "libmpi/datatype/cursor.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* If some data starts and ends on the host, and is spread over less than this, it is all there. */
enum { FAR_APART_BYTES = 1 << 30 };

/* The room between a device's allocations belongs to neither the device nor the host. */
static bool is_hole(uintptr_t address)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {lam_address_plus(NULL, (int64_t)address), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

/* An allocation's range may end in addresses that are only reserved. */
static bool holds_up_to(const struct lam_gpu_allocation *allocation, uintptr_t high)
{
    return high <= allocation->end && (!allocation->adjoins || lam_gpu_has((void *)(high - 1)));
}

static void add_allocation(struct lam_gpu_survey *survey, const struct lam_gpu_allocation *met)
{
    const struct lam_gpu_allocation *known = &survey->allocation;
    survey->is_spread |=
        survey->on_gpu && met->start != known->start && !(met->adjoins && known->adjoins);
    survey->on_gpu = true;
    if (!survey->is_spread)
        survey->allocation = *met;
}

/* Adds a span that leaves its first allocation. It may be several arrays that happen to touch. */
static void add_long_span(struct lam_gpu_survey *survey, const struct lam_gpu_allocation *first,
                          uintptr_t high)
{
    struct lam_gpu_allocation last = *first, next;
    for (; last.end < high && lam_gpu_find(last.end, &next) && next.end > last.end; last = next)
        add_allocation(survey, &next);
    if (!holds_up_to(&last, high)) {
        survey->overruns = true;
        survey->allocation = *first;
    }
}

/* Adds the memory [low, high), and returns true, if that is all on the host or in one allocation,
 * or `is_one_span`. A span is taken to be the host's if it starts there. */
static bool add_whole(struct lam_gpu_survey *survey, uintptr_t low, uintptr_t high,
                      bool is_one_span)
{
    struct lam_gpu_allocation first = survey->allocation, last;
    if (lam_gpu_allocation_has(&first, low) || lam_gpu_find(low, &first)) {
        bool fits = holds_up_to(&first, high);
        if (!fits && !is_one_span)
            return false;
        add_allocation(survey, &first);
        if (!fits)
            add_long_span(survey, &first, high);
        return true;
    }
    if (!is_one_span && (high - low >= FAR_APART_BYTES || lam_gpu_find(high - 1, &last)))
        return false;
    survey->on_host = true;
    survey->overruns |= survey->on_gpu && is_hole(low);
    return true;
}

/* For a datatype of addresses, whose pieces may be in any arrays. */
static void add_pieces(struct lam_gpu_survey *survey, const struct lam_type_program *program,
                       uintptr_t base, int64_t bytes)
{
    for (int64_t at = 0; at < bytes && !survey->overruns;) {
        struct lam_rows rows = lam_program_rows(program, at, bytes - at);
        uintptr_t first = base + (uintptr_t)rows.offset, length = (uintptr_t)rows.bytes;
        uintptr_t last = first + (uintptr_t)((rows.count - 1) * rows.stride);
        if (!add_whole(survey, LAM_MIN(first, last), LAM_MAX(first, last) + length,
                       first == last)) {
            rows.count = 1;
            add_whole(survey, first, first + length, true);
        }
        at += rows.count * rows.bytes;
    }
}

void lam_gpu_survey_add(struct lam_gpu_survey *survey, const struct lam_type_program *program,
                        const void *base, int64_t bytes, struct lam_range reach)
{
    if (bytes == 0)
        return;
    uintptr_t low = (uintptr_t)base + (uintptr_t)reach.low;
    uintptr_t high = (uintptr_t)base + (uintptr_t)reach.high;
    struct lam_gpu_bounds *bounds = &survey->bounds;
    if (bounds->bytes == 0)
        *bounds = (struct lam_gpu_bounds){low, high, (uintptr_t)base, bytes};
    bounds->low = LAM_MIN(bounds->low, low);
    bounds->high = LAM_MAX(bounds->high, high);
    bool is_one_span = lam_program_is_dense(program);
    if ((!base && !is_one_span) || !add_whole(survey, low, high, is_one_span))
        add_pieces(survey, program, (uintptr_t)base, bytes);
}

void lam_gpu_survey_buffer(struct lam_gpu_survey *survey, struct lam_buffer buffer)
{
    lam_gpu_survey_add(survey, lam_type_program(lam_type_original(buffer.type)), buffer.base,
                       lam_buffer_bytes(buffer), lam_type_reach(buffer.type, buffer.count));
}
