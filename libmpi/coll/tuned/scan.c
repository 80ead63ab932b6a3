/* Scans, inclusive and exclusive. */
#include "libmpi/coll/tuned/tuned.h"

/* Turns each result into the reduction of those from rank `first` to its own. */
static void scan_from(struct lam_steps *steps, const struct lam_collective *call, int first)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer result = call->receive.first, below = lam_steps_scratch_like(steps, result);
    for (int distance = 1; distance < comm->size - first; distance *= 2) {
        bool has_below = comm->rank - distance >= first;
        if (has_below)
            lam_steps_receive(steps, below, comm->rank - distance, comm);
        if (comm->rank + distance < comm->size)
            lam_steps_send(steps, result, comm->rank + distance, comm);
        lam_steps_wait(steps);
        if (has_below)
            lam_steps_combine(steps, call->op, below.base, result.base, result);
    }
}

void lam_tuned_scan_doubling(struct lam_steps *steps, const struct lam_collective *call)
{
    lam_steps_copy(steps, call->receive.first, call->send.first);
    scan_from(steps, call, 0);
}

/* An exclusive scan is a scan of the data moved up by one rank. */
void lam_tuned_exscan_doubling(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    if (call->in_place) {
        data = lam_steps_scratch_like(steps, data);
        lam_steps_copy(steps, data, call->send.first);
    }
    if (comm->rank + 1 < comm->size)
        lam_steps_send(steps, data, comm->rank + 1, comm);
    if (comm->rank > 0) {
        lam_steps_receive(steps, call->receive.first, comm->rank - 1, comm);
        lam_steps_wait(steps);
        scan_from(steps, call, 1);
    }
}

/* Takes in a segment from the rank below, and returns what the rank above needs. */
static struct lam_buffer scan_segment(struct lam_steps *steps, const struct lam_collective *call,
                                      struct lam_buffer own, struct lam_buffer result,
                                      struct lam_buffer spare)
{
    if (call->kind == LAM_EXSCAN && call->in_place) {
        lam_steps_copy(steps, spare, own);
        own = spare;
    }
    struct lam_buffer below = call->kind == LAM_SCAN ? spare : result;
    struct lam_buffer onward = call->kind == LAM_SCAN ? result : spare;
    lam_steps_receive(steps, below, call->comm->rank - 1, call->comm);
    lam_steps_wait(steps);
    lam_steps_combine(steps, call->op, below.base, own.base, onward);
    return onward;
}

/* Segments flow up a chain of the ranks. A rank passes one on while it receives the next. */
void lam_tuned_scan_pipeline(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    int64_t count = LAM_MAX(1, lam_tuned_segment_bytes / data.type->size);
    struct lam_buffer spares = lam_steps_scratch(steps, 2 * count, data.type);
    for (int64_t at = 0; at < data.count; at += count) {
        struct lam_buffer segment = lam_buffer_part_up_to(data, at, count);
        struct lam_buffer result = lam_buffer_part_up_to(call->receive.first, at, count);
        if (comm->rank > 0)
            segment = scan_segment(steps, call, segment, result,
                                   lam_buffer_part(spares, at / count % 2 * count, segment.count));
        if (comm->rank + 1 < comm->size)
            lam_steps_send(steps, segment, comm->rank + 1, comm);
        if (comm->rank == 0 && call->kind == LAM_SCAN)
            lam_steps_copy(steps, result, segment);
    }
}
