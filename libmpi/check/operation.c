/* Finds buffers that the program changes while their operation is pending, by checksums. */
#include "libmpi/check/operation.h"

#include "libmpi/check/finding.h"
#include "libmpi/coll/blocks.h"
#include "libmpi/core/call.h"
#include "rpi/engine/failure.h"

#include <stdlib.h>

/* Room is often far larger than its message, and reading it all would map its pages. */
enum { ROOM_BYTES_SUMMED = 16384 };

struct lam_call_operation *lam_operation_create(lam_site_id site)
{
    struct lam_call_operation *operation = lam_allocate(1, sizeof *operation);
    operation->holds = 1;
    operation->footprint.site = site;
    return operation;
}

void lam_operation_release(struct lam_call_operation *operation)
{
    if (--operation->holds > 0)
        return;
    lam_footprint_clear(&operation->footprint);
    free(operation->data_sums);
    free(operation->partitions.ready);
    free(operation);
}

static uint64_t sum_data(const struct lam_shown_buffer *shown)
{
    return shown->direction == LAM_READS ? lam_buffer_checksum(shown->buffer, INT64_MAX) : 0;
}

static uint64_t sum_room(const struct lam_call_operation *operation)
{
    return lam_buffer_checksum(operation->footprint.buffers->buffer, ROOM_BYTES_SUMMED);
}

/* Whether the library has not begun to write a receive's room or, with `done`, has ended. */
static bool room_is_still(const struct lam_transfer *receive, bool done)
{
    return done ? lam_transfer_done(receive)
                : !lam_transfer_done(receive) && lam_receive_is_posted(receive);
}

void lam_operation_start(struct lam_call_operation *operation, const struct lam_request *request)
{
    struct lam_call_footprint *footprint = &operation->footprint;
    operation->stage = LAM_OPERATION_PENDING;
    lam_footprint_claim(footprint);
    if (!operation->data_sums)
        operation->data_sums =
            lam_allocate(footprint->count + (size_t)operation->partitions.count, sizeof(uint64_t));
    for (size_t i = 0; i < footprint->count; i++)
        operation->data_sums[i] = sum_data(&footprint->buffers[i]);
    if (operation->partitions.is_set)
        operation->partitions.ready =
            lam_allocate((size_t)operation->partitions.count, sizeof(bool));
    operation->room.done = lam_transfer_done(&request->transfer);
    operation->room.known = request->ops->sort == LAM_REQUEST_RECEIVE && footprint->count == 1 &&
                            room_is_still(&request->transfer, operation->room.done);
    if (operation->room.known)
        operation->room.sum = sum_room(operation);
}

void lam_operation_add_partition(struct lam_call_operation *operation, int partition)
{
    struct lam_buffer each = operation->partitions.each;
    struct lam_shown_buffer shown = {"a partition", each.base,
                                     lam_buffer_part(each, partition * each.count, each.count),
                                     LAM_READS};
    operation->partitions.ready[partition] = true;
    if (lam_buffer_bytes(each) == 0)
        return;
    operation->data_sums[operation->footprint.count] = sum_data(&shown);
    lam_footprint_add(&operation->footprint, &shown);
    lam_footprint_claim(&operation->footprint);
}

static void report_change(const struct lam_call_operation *operation, const char *name,
                          uint64_t sum, const struct lam_call *call)
{
    struct lam_site start, end;
    lam_site_describe(&start, operation->footprint.site);
    lam_site_describe(&end, lam_call_site(call));
    lam_finding_report(&start, &end, "rank %d %s %s of %s while that was pending", start.rank,
                       sum ? "changed" : "freed", name, start.call);
}

/* It looks only once, since a loop of tests would otherwise be slow. */
void lam_operation_check_room(struct lam_call_operation *operation,
                              const struct lam_request *request, const struct lam_call *call)
{
    bool comparable =
        operation->room.known && room_is_still(&request->transfer, operation->room.done);
    uint64_t sum = comparable ? sum_room(operation) : operation->room.sum;
    operation->room.known = false;
    if (sum != operation->room.sum)
        report_change(operation, operation->footprint.buffers->name, sum, call);
}

void lam_operation_check_data(const struct lam_call_operation *operation,
                              const struct lam_call *call)
{
    for (size_t i = 0; i < operation->footprint.count; i++) {
        const struct lam_shown_buffer *shown = &operation->footprint.buffers[i];
        uint64_t sum = sum_data(shown);
        if (sum != operation->data_sums[i]) {
            report_change(operation, shown->name, sum, call);
            return;
        }
    }
}

void lam_operation_stop(struct lam_call_operation *operation)
{
    operation->stage = LAM_OPERATION_IDLE;
    operation->room.known = false;
    if (operation->partitions.is_set)
        lam_footprint_clear(&operation->footprint);
    lam_footprint_release(&operation->footprint);
    free(operation->partitions.ready);
    operation->partitions.ready = NULL;
}
