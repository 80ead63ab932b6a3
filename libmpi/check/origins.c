/* Keeps one-sided operations beyond their calls. */
#include "libmpi/check/origins.h"

#include "liblam/util/array.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/operation.h"
#include "libmpi/core/call.h"

#include <stdlib.h>

enum { MOST_OPERATIONS = 4096 };

struct lam_kept_operation {
    struct lam_call_operation *operation; /* NULL once it is complete. */
    const struct lam_target *target;
    /* NULL once its call has returned. Until then, that will free it if it is complete. */
    const struct lam_call *call;
    uint64_t result_sum; /* 0 unless the result had come when the call returned. */
};

static _Thread_local struct lam_kept_operation *current;

void lam_origin_buffers_add(struct lam_origin_buffers *buffers,
                            const struct lam_window_access *access)
{
    struct lam_call_operation *operation =
        buffers->count < MOST_OPERATIONS && !current ? lam_check_current_operation() : NULL;
    if (!operation)
        return;
    operation->holds++;
    operation->is_kept = true;
    if (!access->has_request)
        lam_operation_start(operation, NULL);
    current = *LAM_ARRAY_APPEND(buffers->items, buffers->count) = lam_allocate(1, sizeof *current);
    *current = (struct lam_kept_operation){operation, &access->win->targets[access->remote.rank],
                                           .call = lam_call};
}

/* A call shows its result last. */
static const struct lam_shown_buffer *result_of(const struct lam_call_operation *operation)
{
    size_t count = operation->footprint.count;
    const struct lam_shown_buffer *last = count ? &operation->footprint.buffers[count - 1] : NULL;
    return last && last->direction == LAM_WRITES ? last : NULL;
}

void lam_origin_buffers_note_return(const struct lam_call *call)
{
    struct lam_kept_operation *kept = current;
    if (!kept || kept->call != call) /* A callback may make calls while that one waits. */
        return;
    current = NULL;
    if (!kept->operation) {
        free(kept);
        return;
    }
    kept->call = NULL;
    const struct lam_shown_buffer *result = result_of(kept->operation);
    if (result && kept->target->pending_count == 0 && !kept->target->unanswered)
        kept->result_sum = lam_buffer_checksum(result->buffer);
}

static void complete(struct lam_kept_operation *kept)
{
    struct lam_call_operation *operation = kept->operation;
    if (operation->stage == LAM_OPERATION_PENDING) {
        const struct lam_shown_buffer *result = kept->result_sum ? result_of(operation) : NULL;
        uint64_t sum = result ? lam_buffer_checksum(result->buffer) : 0;
        if (result && sum != kept->result_sum)
            lam_operation_report_change(operation, operation->footprint.count - 1, sum, lam_call);
        lam_operation_check_data(operation, lam_call);
    }
    lam_footprint_clear(&operation->footprint);
    operation->stage = LAM_OPERATION_SEEN_DONE;
    lam_operation_release(operation);
    kept->operation = NULL;
    if (!kept->call)
        free(kept);
}

void lam_origin_buffers_complete(struct lam_origin_buffers *buffers)
{
    for (size_t i = 0; i < buffers->count; i++)
        complete(buffers->items[i]);
    free(buffers->items);
    *buffers = (struct lam_origin_buffers){0};
}
