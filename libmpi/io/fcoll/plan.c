/* Building and following plans. */
#include "libmpi/io/fcoll/plan.h"

#include "liblam/util/memory.h"
#include "rpi/transport/data.h"

bool lam_plan_add(struct lam_plan *plan, uint32_t offset, uint32_t bytes)
{
    struct lam_plan_run *last = plan->run_count > 0 ? &plan->runs[plan->run_count - 1] : NULL;
    /* The second piece of a run sets its stride. */
    if (last && last->piece_bytes == bytes && last->count == 1)
        last->stride = offset - last->offset;
    if (last && last->piece_bytes == bytes && offset == last->offset + last->count * last->stride)
        last->count++;
    else if (plan->run_count < LAM_PLAN_RUNS)
        plan->runs[plan->run_count++] = (struct lam_plan_run){plan->bytes, offset, bytes, bytes, 1};
    else
        return false;
    plan->bytes += bytes;
    return true;
}

static const struct lam_plan_run *run_at(const struct lam_plan *plan, uint32_t start)
{
    uint32_t low = 0, high = plan->run_count - 1;
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (plan->runs[middle].start <= start)
            low = middle;
        else
            high = middle - 1;
    }
    return &plan->runs[low];
}

void lam_plan_copy(const struct lam_plan *plan, char *domain, bool into_domain, uint32_t start,
                   char *packed, size_t count)
{
    const struct lam_plan_run *run = run_at(plan, start);
    uint32_t piece = (start - run->start) / run->piece_bytes;
    uint32_t skipped = (start - run->start) % run->piece_bytes;
    while (count > 0) {
        char *place = domain + run->offset + (size_t)piece * run->stride + skipped;
        size_t bytes = LAM_MIN(count, run->piece_bytes - skipped);
        lam_copy(into_domain ? place : packed, into_domain ? packed : place, bytes);
        packed += bytes;
        count -= bytes;
        skipped = 0;
        if (++piece == run->count) {
            run++;
            piece = 0;
        }
    }
}

uint32_t lam_plan_bytes_within(const struct lam_plan *plan, uint32_t valid_bytes)
{
    for (const struct lam_plan_run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        uint32_t reach = valid_bytes - LAM_MIN(valid_bytes, run->offset);
        if (reach < (run->count - 1) * run->stride + run->piece_bytes)
            return run->start + reach / run->stride * run->piece_bytes +
                   LAM_MIN(reach % run->stride, run->piece_bytes);
    }
    return plan->bytes;
}

static void mark(uint64_t *bits, size_t from, size_t end)
{
    while (from < end) {
        size_t count = LAM_MIN(end - from, 64 - from % 64);
        bits[from / 64] |= UINT64_MAX >> (64 - count) << from % 64;
        from += count;
    }
}

void lam_plan_mark(const struct lam_plan *plan, uint64_t *bits)
{
    for (const struct lam_plan_run *run = plan->runs; run < plan->runs + plan->run_count; run++)
        for (size_t i = 0, at = run->offset; i < run->count; i++, at += run->stride)
            mark(bits, at, at + run->piece_bytes);
}

size_t lam_bits_find(const uint64_t *bits, bool value, size_t from, size_t end)
{
    for (; from < end; from += 64 - from % 64) {
        uint64_t found = (value ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (found)
            return LAM_MIN(from + (size_t)__builtin_ctzll(found), end);
    }
    return end;
}
