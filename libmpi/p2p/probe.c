/* Probes, and the receives of probed messages. */
#include "api/p2p.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/detach.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

struct lam_message {
    struct lam_object object;
    struct lam_unexpected *claimed;
    struct lam_comm *comm;     /* In use, or NULL in a spare message. */
    struct lam_engine *engine; /* Whose lock covers it. This never changes. */
    struct lam_message *next_spare;
};

struct message_search {
    struct lam_envelope wanted;
    int process; /* Or LAM_ANY. */
    const struct lam_comm *comm;
    struct lam_unexpected *found;
};

static struct lam_message no_process = {.engine = &lam_engine};

static const struct lam_object_ops message_ops = {.kind = LAM_KIND_MESSAGE};

void lam_message_prepare(void)
{
    lam_object_predefine(&no_process.object, &message_ops, LAM_ID_MESSAGE_NO_PROC);
}

struct lam_engine *lam_engine_of_message(const MPI_Message *handle)
{
    const struct lam_message *message =
        handle ? lam_object_peek(LAM_INDEX(*handle), LAM_KIND_MESSAGE) : NULL;
    return message ? message->engine : &lam_engine;
}

uintptr_t lam_owner_of_message(const MPI_Message *handle)
{
    const struct lam_message *message =
        handle ? lam_object_find(LAM_INDEX(*handle), LAM_KIND_MESSAGE) : NULL;
    return message && message->comm ? message->comm->object.index : 0;
}

/* It may give up the lock for a moment. */
static void provide_spare(struct lam_engine *engine)
{
    if (lam_spares[engine->id.index].messages)
        return;
    struct lam_message *message = lam_allocate(1, sizeof *message);
    message->engine = engine;
    struct lam_engine *from = lam_library_enter();
    lam_object_add(&message->object, &message_ops);
    if (engine == &lam_engine)
        lam_object_unlist(&message->object);
    lam_library_return(from);
    message->next_spare = lam_spares[engine->id.index].messages;
    lam_spares[engine->id.index].messages = message;
}

static void recycle(struct lam_message *message)
{
    lam_comm_end_use(message->comm);
    message->comm = NULL;
    if (message->engine == &lam_engine)
        lam_object_unlist(&message->object);
    else
        lam_object_renew(&message->object);
    message->next_spare = lam_spares[message->engine->id.index].messages;
    lam_spares[message->engine->id.index].messages = message;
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
    struct lam_engine *engine = comm->engine;
    lam_rpi_claim(engine, found);
    provide_spare(engine);
    struct lam_message *message = lam_spares[engine->id.index].messages;
    lam_spares[engine->id.index].messages = message->next_spare;
    if (engine == &lam_engine)
        lam_object_list(&message->object);
    message->claimed = found;
    message->comm = comm;
    lam_comm_use(comm);
    return message;
}

void lam_messages_withdraw(const struct lam_comm *comm)
{
    LAM_OBJECTS_EACH(message, struct lam_message, LAM_KIND_MESSAGE) {
        if (message->comm == comm && message->claimed) {
            lam_rpi_discard_claimed(message->claimed);
            message->claimed = NULL;
        }
    }
}

void lam_messages_detach(void)
{
    LAM_OBJECTS_EACH(message, struct lam_message, LAM_KIND_MESSAGE)
        if (message->claimed)
            lam_unexpected_detach(message->claimed);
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

static void receive_claimed(struct lam_buffer room, const struct lam_message *message,
                            struct lam_request **request)
{
    const struct lam_envelope *envelope = lam_unexpected_envelope(message->claimed);
    struct lam_route from = {envelope->rank, envelope->tag};
    *request = lam_request_create_in(message->engine, &lam_receive_ops,
                                     lam_about_message(room, from, message->comm), false);
    (*request)->transfer.data = lam_buffer_data(room);
    lam_rpi_receive_claimed(message->engine, &(*request)->transfer, message->claimed);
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
    if (message->claimed)
        receive_claimed(room, message, request);
    else /* It has been withdrawn, so any receive on the communicator fails. */
        lam_irecv(room, (struct lam_route){MPI_ANY_SOURCE, MPI_ANY_TAG}, message->comm, request);
    recycle(message);
    return MPI_SUCCESS;
}

int lam_mrecv(struct lam_buffer room, MPI_Message *handle, MPI_Status *status)
{
    struct lam_request *request;
    lam_imrecv(room, handle, &request);
    return lam_request_wait(request, status);
}
