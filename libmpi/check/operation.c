/* Finds buffers that the program changes while their operation is pending. */
#include "libmpi/check/operation.h"

#include "libmpi/check/finding.h"
#include "libmpi/coll/blocks.h"
#include "libmpi/core/call.h"
#include "libmpi/datatype/program.h"
#include "rpi/engine/failure.h"

#include <stdlib.h>

/* Room is often far larger than its message, and a rank may have very many receives. */
enum { ROOM_BYTES_COPIED = 1024 };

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
    free(operation->room.copy);
    free(operation->partitions.ready);
    free(operation);
}

static uint64_t sum_data(const struct lam_shown_buffer *shown)
{
    return shown->direction == LAM_READS ? lam_buffer_checksum(shown->buffer) : 0;
}

static int64_t room_bytes(const struct lam_call_operation *operation)
{
    return LAM_MIN(lam_buffer_bytes(operation->footprint.buffers->buffer), ROOM_BYTES_COPIED);
}

/* Returns NULL if the room is not mapped. */
static char *copy_room(const struct lam_call_operation *operation)
{
    struct lam_buffer room = operation->footprint.buffers->buffer;
    if (!lam_buffer_is_mapped(room))
        return NULL;
    char *copy = lam_allocate((size_t)room_bytes(operation), 1);
    lam_program_pack(lam_type_program(room.type), room.base, 0, copy, room_bytes(operation));
    return copy;
}

static void forget_room(struct lam_call_operation *operation)
{
    free(operation->room.copy);
    operation->room.copy = NULL;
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
    if (!request)
        return;
    operation->room.done = lam_transfer_done(&request->transfer);
    if (request->ops->sort == LAM_REQUEST_RECEIVE && footprint->count == 1 &&
        room_is_still(&request->transfer, operation->room.done))
        operation->room.copy = copy_room(operation);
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

/* Its names are that of the buffer, and a verb. */
static void report_change(const struct lam_suspicion *change)
{
    struct lam_site start, end;
    lam_site_describe(&start, change->sites[0]);
    lam_site_describe(&end, change->sites[1]);
    lam_finding_report(&start, &end, "rank %d %s %s of %s while that was pending", start.rank,
                       change->names[1], change->names[0], start.call);
}

static struct lam_suspicion change_of(const struct lam_call_operation *operation, size_t buffer,
                                      const char *verb, const struct lam_call *call)
{
    return (struct lam_suspicion){report_change,
                                  .sites = {operation->footprint.site, lam_call_site(call)},
                                  .names = {operation->footprint.buffers[buffer].name, verb}};
}

void lam_operation_report_change(const struct lam_call_operation *operation, size_t buffer,
                                 uint64_t sum, const struct lam_call *call)
{
    struct lam_suspicion change = change_of(operation, buffer, sum ? "changed" : "freed", call);
    report_change(&change);
}

/* It looks only once, since a loop of tests would otherwise be slow. */
void lam_operation_check_room(struct lam_call_operation *operation,
                              const struct lam_request *request, const struct lam_call *call)
{
    const char *then = operation->room.copy;
    bool comparable = then && room_is_still(&request->transfer, operation->room.done);
    char *now = comparable ? copy_room(operation) : NULL;
    int64_t at = 0, end = now ? room_bytes(operation) : 0;
    while (at < end && now[at] == then[at])
        at++;
    if (at < end)
        lam_suspect(change_of(operation, 0, "changed", call),
                    (struct lam_suspect){&operation->footprint.suspicions, at},
                    (struct lam_suspect){0});
    free(now);
    forget_room(operation);
}

void lam_operation_check_data(const struct lam_call_operation *operation,
                              const struct lam_call *call)
{
    for (size_t i = 0; i < operation->footprint.count; i++) {
        uint64_t sum = operation->data_sums[i] ? sum_data(&operation->footprint.buffers[i]) : 0;
        if (sum != operation->data_sums[i]) {
            lam_operation_report_change(operation, i, sum, call);
            return;
        }
    }
}

void lam_operation_stop(struct lam_call_operation *operation)
{
    operation->stage = LAM_OPERATION_IDLE;
    forget_room(operation);
    if (operation->partitions.is_set)
        lam_footprint_clear(&operation->footprint);
    lam_footprint_release(&operation->footprint);
    free(operation->partitions.ready);
    operation->partitions.ready = NULL;
}
