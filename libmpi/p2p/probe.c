/* Probes, and the receives of probed messages. */
#include "api/p2p.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/detach.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/wait.h"

/* A matched message borrows a request, under its own kind of handle. So it gets its memory, its
 * slot and its hold on the communicator in the same way. The request's `state` is the claimed
 * message, or NULL once that has been withdrawn. */
struct lam_message {
    struct lam_request request;
};

struct message_search {
    struct lam_envelope wanted;
    int process; /* Or LAM_ANY. */
    const struct lam_comm *comm;
    struct lam_unexpected *found;
};

static struct lam_message no_process = {.request.engine = &lam_engine};

static const struct lam_object_ops message_ops = {.kind = LAM_KIND_MESSAGE};

void lam_message_prepare(void)
{
    lam_object_predefine(&no_process.request.object, &message_ops, LAM_ID_MESSAGE_NO_PROC);
}

struct lam_engine *lam_engine_of_message(const MPI_Message *handle)
{
    const struct lam_message *message =
        handle ? lam_object_peek(LAM_INDEX(*handle), LAM_KIND_MESSAGE) : NULL;
    return message ? message->request.engine : &lam_engine;
}

uintptr_t lam_owner_of_message(const MPI_Message *handle)
{
    const struct lam_message *message =
        handle ? lam_object_find(LAM_INDEX(*handle), LAM_KIND_MESSAGE) : NULL;
    const struct lam_comm *comm = message ? message->request.about.comm : NULL;
    return comm ? comm->object.index : 0;
}

static bool search_is_over(void *subject)
{
    struct message_search *search = subject;
    if (search->comm->health.revoked)
        return true;
    search->found = lam_rpi_probe(search->comm->engine, &search->wanted);
    if (search->found)
        return true;
    return search->process == LAM_ANY
               ? search->comm->health.sender_failed
               : lam_process_failure(search->comm->engine, search->process) != NULL;
}

static void explain(void *subject, struct lam_needs *needs)
{
    const struct message_search *search = subject;
    struct lam_need need = lam_need_of_message(&search->wanted);
    lam_needs_add(needs, &need, search->process);
}

static struct lam_message *claim(struct lam_unexpected *found, struct lam_comm *comm)
{
    lam_rpi_claim(comm->engine, found);
    struct lam_request *request = lam_request_create_in(comm->engine, &lam_receive_ops,
                                                        (struct lam_about){.comm = comm}, false);
    request->object.kind = LAM_KIND_MESSAGE;
    request->state = found;
    return LAM_CONTAINER(request, struct lam_message, request);
}

static void recycle(struct lam_message *message)
{
    message->request.object.kind = LAM_KIND_REQUEST;
    lam_request_recycle(&message->request);
}

void lam_messages_withdraw(const struct lam_comm *comm)
{
    LAM_OBJECTS_EACH(message, struct lam_message, LAM_KIND_MESSAGE) {
        if (message->request.about.comm == comm && message->request.state) {
            lam_rpi_discard_claimed(message->request.state);
            message->request.state = NULL;
        }
    }
}

void lam_messages_detach(void)
{
    LAM_OBJECTS_EACH(message, struct lam_message, LAM_KIND_MESSAGE)
        if (message->request.state)
            lam_unexpected_detach(message->request.state);
}

/* With `flag` NULL it waits, and with `message` it claims what it finds. */
static int probe(struct lam_route from, struct lam_comm *comm, bool *flag,
                 struct lam_message **message, MPI_Status *status)
{
    if (flag)
        *flag = true;
    if (from.rank == MPI_PROC_NULL) {
        if (comm->health.revoked)
            return lam_fail_comm(comm);
        lam_status_store(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        if (message)
            *message = &no_process;
        return MPI_SUCCESS;
    }
    struct message_search search = {.comm = comm};
    search.process = lam_p2p_want(&search.wanted, from, comm, LAM_LANE_P2P);
    if (LAM_UNLIKELY(comm->health.sender_failed))
        lam_rpi_progress(comm->engine);
    if (LAM_UNLIKELY(lam_observed.messages)) {
        LAM_OBSERVE(probing, &search.wanted, comm);
        search.process = lam_p2p_source(&search.wanted, comm);
    }
    if (!flag) {
        struct lam_about about = {.comm = comm, .route = from};
        lam_wait_in(comm->engine, &(struct lam_wait){search_is_over, &search, .about = &about,
                                                     .explain = explain});
    } else {
        *flag = lam_rpi_test(comm->engine, search_is_over, &search);
        if (!*flag)
            return MPI_SUCCESS;
    }
    if (!search.found)
        return search.process == LAM_ANY || comm->health.revoked
                   ? lam_fail_comm(comm)
                   : lam_fail_peer(lam_process_failure(comm->engine, search.process));
    const struct lam_envelope *envelope = lam_unexpected_envelope(search.found);
    if (LAM_UNLIKELY(lam_observed.messages))
        LAM_OBSERVE(probed, &search.wanted, envelope, from, comm, message != NULL);
    lam_status_store(status, envelope->rank, envelope->tag, (int64_t)envelope->length);
    if (message)
        *message = claim(search.found, comm);
    return MPI_SUCCESS;
}

int lam_probe(struct lam_route from, struct lam_comm *comm, MPI_Status *status)
{
    return probe(from, comm, NULL, NULL, status);
}

int lam_iprobe(struct lam_route from, struct lam_comm *comm, bool *flag, MPI_Status *status)
{
    return probe(from, comm, flag, NULL, status);
}

int lam_mprobe(struct lam_route from, struct lam_comm *comm, struct lam_message **message,
               MPI_Status *status)
{
    return probe(from, comm, NULL, message, status);
}

int lam_improbe(struct lam_route from, struct lam_comm *comm, bool *flag,
                struct lam_message **message, MPI_Status *status)
{
    return probe(from, comm, flag, message, status);
}

static void receive_claimed(struct lam_buffer room, struct lam_unexpected *claimed,
                            struct lam_comm *comm, struct lam_request **request)
{
    const struct lam_envelope *envelope = lam_unexpected_envelope(claimed);
    struct lam_route from = {envelope->rank, envelope->tag};
    *request = lam_request_of_message(&lam_receive_ops, room, from, comm, false);
    (*request)->transfer.data = lam_buffer_data(room);
    lam_rpi_receive_claimed(comm->engine, &(*request)->transfer, claimed);
}

int lam_imrecv(struct lam_buffer room, MPI_Message *handle, struct lam_request **request)
{
    struct lam_message *message = lam_object_find(LAM_INDEX(*handle), LAM_KIND_MESSAGE);
    *handle = MPI_MESSAGE_NULL;
    if (message == &no_process) {
        struct lam_route from = {MPI_PROC_NULL, MPI_ANY_TAG};
        *request = lam_request_of_message(&lam_receive_ops, room, from, NULL, false);
        lam_p2p_receive_nothing(&(*request)->transfer);
        return MPI_SUCCESS;
    }
    struct lam_comm *comm = (struct lam_comm *)message->request.about.comm;
    if (message->request.state)
        receive_claimed(room, message->request.state, comm, request);
    else /* It has been withdrawn, so any receive on the communicator fails. */
        lam_irecv(room, (struct lam_route){MPI_ANY_SOURCE, MPI_ANY_TAG}, comm, request);
    recycle(message);
    return MPI_SUCCESS;
}

int lam_mrecv(struct lam_buffer room, MPI_Message *handle, MPI_Status *status)
{
    struct lam_request *request;
    lam_imrecv(room, handle, &request);
    return lam_request_wait(request, status);
}
