/* Markers. A rank sends one down each channel that it has, and down any that it opens later, so
 * ranks that never talk exchange none. A receiver thus cannot know whose markers to expect.
 * Instead it echoes each, and once all ranks have their echoes, every marker has arrived. */
#include "libmpi/cr/marker.h"

#include "libmpi/cr/attempt.h"
#include "libmpi/cr/audit.h"
#include "libmpi/cr/inventory.h"
#include "libmpi/cr/log.h"
#include "libmpi/p2p/wait.h"
#include "rpi/engine/frame.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/replay.h"

#include <stdlib.h>

/* A frame's `lane`. Its `context` is the attempt, and its `rank` the sender's in the job. */
enum action {
    MARK, /* `type` is the sender's stage, and `id` that of its next message. */
    PING,
    ECHO,
    FETCH, /* `id` is a long message's, and `tag` a ticket. */
    COPY,  /* `tag` is that ticket. */
    SETUP, /* In a restart, outside any attempt: `id` and `tag` are a struct lam_setup_count. */
};

/* What has come from one process. */
struct mark {
    enum lam_cr_stage stage;
    uint32_t first_id; /* After its cut. */
    uint32_t clock;    /* What count_arrivals() gave then. */
};

static struct mark *marks;
static long echoes_due;

static struct lam_envelope frame_for(enum action action)
{
    return (struct lam_envelope){.context = lam_attempt.number,
                                 .rank = lam_self->name.rank,
                                 .lane = (uint8_t)action,
                                 .type = (uint8_t)lam_attempt.stage};
}

static void post(struct lam_envelope frame, int process)
{
    lam_frame_post(&lam_engine, &frame, "", 0, LAM_LAYER_CHECKPOINTS, process);
}

static bool has_channel(int process)
{
    return process != lam_self->name.rank && lam_process_met(&lam_engine, process);
}

static uint32_t count_arrivals(int process)
{
    struct lam_flow flow;
    return lam_process_flow(&lam_engine, process, &flow)
               ? flow.arrived
               : lam_process_next_id(&lam_engine, process);
}

static void note_mark(int process, enum lam_cr_stage stage, uint32_t id)
{
    if (marks[process].stage < LAM_CR_CUT)
        marks[process] = (struct mark){.first_id = id, .clock = count_arrivals(process)};
    marks[process].stage = stage;
}

static void ping_all(void)
{
    for (int process = 0; process < lam_self->size; process++)
        if (has_channel(process)) {
            post(frame_for(PING), process);
            echoes_due++;
        }
}

void lam_markers_send(enum lam_cr_stage stage)
{
    if (stage == LAM_CR_CUT)
        note_mark(lam_self->name.rank, stage,
                  lam_process_next_id(&lam_engine, lam_self->name.rank));
    if (stage == LAM_CR_ENDED)
        lam_log_end_wildcards();
    lam_attempt.stage = stage;
    struct lam_envelope frame = frame_for(MARK);
    for (int process = 0; process < lam_self->size; process++)
        if (has_channel(process)) {
            frame.id = lam_process_next_id(&lam_engine, process);
            post(frame, process);
        }
    if (stage == LAM_CR_CUT)
        ping_all();
    /* Whoever then finds no marker has finished its stores before this rank reads its memory. */
    atomic_thread_fence(memory_order_seq_cst);
}

bool lam_markers_greet(struct lam_envelope *first)
{
    *first = frame_for(MARK);
    first->id = 1;
    return lam_attempt_is_between(LAM_CR_CUT, LAM_CR_SEALED);
}

bool lam_markers_echoed(void)
{
    return echoes_due == 0;
}

static bool is_echoed(void *unused)
{
    (void)unused;
    return lam_markers_echoed();
}

void lam_markers_flush(void)
{
    ping_all();
    lam_wait_until(is_echoed, NULL, NULL);
}

/* Ids wrap round, and a message may have been unmatched for any time. So a message counts as later
 * than the marker only if about that many have arrived since. Cancelled sends leave gaps. */
bool lam_marker_precedes(int process, uint32_t id)
{
    enum { MOST_CANCELLED = 1 << 20 };
    const struct mark *mark = &marks[process];
    return mark->stage >= LAM_CR_CUT &&
           id - mark->first_id < (uint64_t)(count_arrivals(process) - mark->clock) + MOST_CANCELLED;
}

int64_t lam_marker_offset(int process, uint32_t id)
{
    uint32_t first_id = marks[process].first_id;
    return lam_marker_precedes(process, id) ? (int64_t)(id - first_id) : -(int64_t)(first_id - id);
}

struct send_search {
    int process;
    uint32_t id;
    const struct lam_transfer *send;
};

static void find_send(const struct lam_transfer *transfer, int process, void *argument)
{
    struct send_search *search = argument;
    if (!transfer->receiving && process == search->process && transfer->envelope.id == search->id)
        search->send = transfer;
}

/* The program may match the message at any moment, and free its data, so a copy is sent. */
static void send_copy(int process, uint32_t id, int ticket)
{
    struct send_search search = {process, id, NULL};
    lam_rpi_each_stalled(&lam_engine, find_send, &search);
    uint64_t bytes = search.send ? search.send->data.bytes : 0;
    struct lam_transfer *frame = malloc(sizeof *frame + bytes);
    if (!frame) {
        lam_attempt_refuse("has no memory to copy a message of %ju bytes", (uintmax_t)bytes);
        return;
    }
    *frame = (struct lam_transfer){.envelope = frame_for(COPY), .data = {frame + 1, bytes, NULL}};
    frame->envelope.tag = ticket;
    if (search.send)
        lam_data_read(&search.send->data, 0, frame + 1, bytes);
    if (process != lam_self->name.rank) {
        lam_frame_give(&lam_engine, frame, LAM_LAYER_CHECKPOINTS, process);
        return;
    }
    lam_log_take_copy(ticket, bytes, 0, frame + 1, bytes);
    free(frame);
}

void lam_marker_fetch(int process, uint32_t id, int ticket)
{
    struct lam_envelope frame = frame_for(FETCH);
    frame.id = id;
    frame.tag = ticket;
    if (process == lam_self->name.rank)
        send_copy(process, id, ticket);
    else
        post(frame, process);
}

void lam_marker_announce(int process, uint32_t certain, uint32_t likely)
{
    struct lam_envelope frame = frame_for(SETUP);
    frame.id = certain;
    frame.tag = (int32_t)likely;
    post(frame, process);
}

static void take_mark(const struct lam_envelope *frame)
{
    note_mark(frame->rank, (enum lam_cr_stage)frame->type, frame->id);
    /* What this sender does next may not happen in a restart, so no wildcard may be tied to it. */
    if (frame->type >= LAM_CR_ENDED && lam_attempt.stage == LAM_CR_FLUSHED)
        lam_markers_send(LAM_CR_ENDED);
}

static void take(int process, const struct lam_envelope *frame, uint64_t offset, const void *bytes,
                 size_t count)
{
    if (frame->lane == PING) {
        struct lam_envelope echo = frame_for(ECHO);
        echo.context = frame->context;
        post(echo, process);
    }
    if (frame->lane == SETUP)
        lam_audit_take_count(process, (struct lam_setup_count){frame->id, (uint32_t)frame->tag});
    if (frame->context != lam_attempt.number)
        return;
    if (frame->lane == ECHO)
        echoes_due--;
    if (!lam_attempt_is_between(LAM_CR_WATCHING, LAM_CR_SEALED))
        return;
    if (frame->lane == MARK)
        take_mark(frame);
    else if (frame->lane == FETCH)
        send_copy(process, frame->id, frame->tag);
    else if (frame->lane == COPY)
        lam_log_take_copy(frame->tag, frame->length, offset, bytes, count);
}

void lam_markers_open(void)
{
    static const struct lam_frame_handler handler = {.take = take};
    marks = lam_allocate((size_t)lam_self->size, sizeof *marks);
    lam_frames_handle(&lam_engine, LAM_LAYER_CHECKPOINTS, &handler);
}

void lam_markers_forget(void)
{
    memset(marks, 0, (size_t)lam_self->size * sizeof *marks);
    echoes_due = 0;
}

/* A fence since this rank's cut shows that every rank of the window has been saved. */
static bool has_fenced(const struct lam_comm *comm)
{
    const struct lam_inventory_entry *entry = lam_inventory_find(comm->context);
    return !entry || lam_inventory_collectives(comm) != entry->tally.collectives;
}

void lam_markers_check_access(const struct lam_comm *comm, int process)
{
    if (!lam_attempt_is_between(LAM_CR_WATCHING, LAM_CR_FLUSHED) ||
        process == lam_self->name.rank || process >= lam_self->size)
        return;
    bool has_cut = lam_attempt.stage >= LAM_CR_CUT;
    if (has_cut && (marks[process].stage >= LAM_CR_SAVED || has_fenced(comm)))
        return;
    atomic_thread_fence(memory_order_seq_cst); /* Pairs with that in lam_markers_send(). */
    while (lam_rpi_poll(&lam_engine))
        continue;
    if (has_cut ? marks[process].stage < LAM_CR_SAVED : marks[process].stage >= LAM_CR_CUT)
        lam_attempt_refuse("accessed rank %d through %s while the two were on different sides of "
                           "the safe point. A barrier on each side of it prevents that",
                           process, lam_comm_label(comm));
}
