/* The observer that makes events of what the program does. */
#include "libmpi/tool/events.h"

#include "liblam/util/array.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/thread_data.h"
#include "libmpi/core/call.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/request.h"

enum { MOST_QUEUED = 1 << 16, MOST_NESTED = 16 };

const struct lam_event_description lam_event_descriptions[] = {
    [LAM_EVENT_CALL] = {"call_returned",
                        "An MPI call is about to return",
                        LAM_SSI_RPI,
                        3,
                        {"function", "return_address", "nanoseconds"}},
    [LAM_EVENT_SEND] = {"message_sent",
                        "The program has started to send a message or a partition",
                        LAM_SSI_RPI,
                        5,
                        {"context", "rank", "world_rank", "tag", "bytes"}},
    [LAM_EVENT_RECEIVE] = {"message_received",
                           "A call has told the program that a receive has its message",
                           LAM_SSI_RPI,
                           5,
                           {"context", "rank", "world_rank", "tag", "bytes"}},
    [LAM_EVENT_COLLECTIVE] = {"collective_started",
                              "A collective has started, perhaps as a part of another call",
                              LAM_SSI_COLL,
                              4,
                              {"context", "function", "root", "bytes"}},
    [LAM_EVENT_ONE_SIDED] = {"one_sided_started",
                             "A one-sided operation has started",
                             LAM_SSI_RPI,
                             5,
                             {"context", "rank", "world_rank", "put_bytes", "fetched_bytes"}},
};

static unsigned chosen_types;
static struct lam_event *queue;
static size_t taken_count, queued_count;
static int64_t dropped[LAM_EVENT_TYPES];

static LAM_THREAD_LOCAL bool is_muted;

/* The calls that this thread is in, of which all but the last have run a callback. */
struct nesting {
    int count;
    struct {
        const struct lam_call *call;
        int64_t start_ns;
    } calls[MOST_NESTED];
};

static struct nesting *own_nesting(void)
{
    static struct lam_thread_data data;
    return lam_thread_data(&data, sizeof(struct nesting));
}

static void raise_event(struct lam_event event)
{
    if (is_muted || !(chosen_types & 1U << event.type))
        return;
    if (queued_count == MOST_QUEUED) {
        dropped[event.type]++;
        return;
    }
    if (event.time_ns == 0)
        event.time_ns = lam_clock_ns();
    *LAM_ARRAY_APPEND(queue, queued_count) = event;
}

/* A call that is no deeper in the stack than this one is over, though we may have missed its end.
 */
static void enter_call(const struct lam_call *call)
{
    struct nesting *nesting = own_nesting();
    while (nesting->count > 0 &&
           (uintptr_t)nesting->calls[nesting->count - 1].call <= (uintptr_t)call)
        nesting->count--;
    if (nesting->count == MOST_NESTED || lam_text_after(call->name, "MPI_T_"))
        return;
    nesting->calls[nesting->count].call = call;
    nesting->calls[nesting->count++].start_ns = lam_clock_ns();
}

static void leave_call(const struct lam_call *call)
{
    struct nesting *nesting = own_nesting();
    if (nesting->count == 0 || nesting->calls[nesting->count - 1].call != call ||
        lam_text_after(call->name, "MPI_T_"))
        return;
    int64_t now_ns = lam_clock_ns(), start_ns = nesting->calls[--nesting->count].start_ns;
    raise_event((struct lam_event){
        LAM_EVENT_CALL, now_ns, {(intptr_t)call->name, (intptr_t)call->caller, now_ns - start_ns}});
}

static void raise_for_peer(enum lam_event_type type, const struct lam_comm *comm, int rank,
                           int64_t fourth, int64_t fifth)
{
    int process = comm->remote->processes[rank];
    int world_rank = process < lam_self->size ? process : MPI_UNDEFINED;
    raise_event((struct lam_event){
        type, .elements = {(int64_t)comm->context, rank, world_rank, fourth, fifth}});
}

static void note_message(uint64_t bytes, struct lam_route to, const struct lam_comm *comm)
{
    raise_for_peer(LAM_EVENT_SEND, comm, to.rank, to.tag, (int64_t)bytes);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the event has this type. */
static void note_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                      bool *synchronous)
{
    (void)synchronous;
    note_message((uint64_t)lam_buffer_bytes(data), to, comm);
}

static void note_receipt(const struct lam_transfer *receive, const struct lam_type *type,
                         const struct lam_comm *comm, const struct lam_request *request)
{
    (void)type, (void)request;
    const struct lam_envelope *envelope = &receive->envelope;
    /* That call leaves the request for another to complete. */
    if (!lam_text_after(lam_call->name, "MPI_Request_get_status"))
        raise_for_peer(LAM_EVENT_RECEIVE, comm, envelope->rank, envelope->tag,
                       (int64_t)envelope->length);
}

static void raise_collective(const struct lam_about *about)
{
    raise_event((struct lam_event){
        LAM_EVENT_COLLECTIVE,
        .elements = {(int64_t)about->comm->context, (intptr_t)lam_call->name, about->route.rank,
                     about->type ? about->count * about->type->size : 0}});
}

static void note_collective(const struct lam_collective *call, const struct lam_request *request)
{
    (void)call;
    if (!request || !request->persistent)
        raise_collective(request ? &request->about : lam_call->about);
}

static void note_start(const struct lam_request *request)
{
    raise_collective(&request->about);
}

static void note_one_sided(const struct lam_comm *comm, int rank, uint64_t put_bytes,
                           uint64_t fetched_bytes)
{
    raise_for_peer(LAM_EVENT_ONE_SIDED, comm, rank, (int64_t)put_bytes, (int64_t)fetched_bytes);
}

void lam_events_choose(unsigned types, void (*deliver)(void))
{
    static struct lam_observer calls = {.call_entered = enter_call, .call_leaving = leave_call};
    static struct lam_observer traffic = {.sending = note_send,
                                          .partition_sending = note_message,
                                          .received = note_receipt,
                                          .collective_made = note_collective,
                                          .collective_starting = note_start,
                                          .one_sided = note_one_sided};
    static struct lam_observer delivery;
    delivery.call_over = deliver;
    chosen_types = types;
    lam_observer_subscribe(&calls, types & 1U << LAM_EVENT_CALL);
    lam_observer_subscribe(&traffic, types & ~(1U << LAM_EVENT_CALL));
    lam_observer_subscribe(&delivery, types);
}

bool lam_events_take(struct lam_event *event)
{
    if (taken_count == queued_count)
        return false;
    *event = queue[taken_count++];
    if (taken_count == queued_count)
        taken_count = queued_count = 0;
    return true;
}

int64_t lam_events_take_dropped(enum lam_event_type type)
{
    int64_t count = dropped[type];
    dropped[type] = 0;
    return count;
}

void lam_events_mute(bool muted)
{
    is_muted = muted;
}
