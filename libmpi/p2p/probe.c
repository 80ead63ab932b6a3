/* Probes, and the receives of probed messages. */
#include "api/p2p.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

struct lam_message {
    struct lam_object object;
    struct lam_unexpected *claimed;
    struct lam_comm *comm; /* Held. */
};

struct message_search {
    struct lam_envelope wanted;
    int process; /* Or LAM_ANY. */
    const struct lam_health *health;
    struct lam_unexpected *found;
};

static struct lam_message no_process;

static const struct lam_object_ops message_ops = {.kind = LAM_KIND_MESSAGE};

void lam_message_prepare(void)
{
    lam_object_predefine(&no_process.object, &message_ops, LAM_ID_MESSAGE_NO_PROC);
}

static bool search_is_over(void *subject)
{
    struct message_search *search = subject;
    if (search->health->revoked)
        return true;
    search->found = lam_rpi_probe(&lam_engine, &search->wanted);
    if (search->found)
        return true;
    return search->process == LAM_ANY ? search->health->sender_failed
                                      : lam_process_failure(&lam_engine, search->process) != NULL;
}

static void explain(void *subject, struct lam_needs *needs)
{
    const struct message_search *search = subject;
    struct lam_need need = lam_need_of_message(&search->wanted);
    lam_needs_add(needs, &need, search->process);
}

static struct lam_message *claim(struct lam_unexpected *found, struct lam_comm *comm)
{
    struct lam_message *message = lam_allocate(1, sizeof *message);
    lam_object_add(&message->object, &message_ops);
    message->claimed = found;
    message->comm = lam_comm_hold(comm);
    lam_rpi_claim(&lam_engine, found);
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
    struct message_search search = {.health = &comm->health};
    search.process = lam_p2p_want(&search.wanted, from, comm, LAM_LANE_P2P);
    if (LAM_UNLIKELY(comm->health.sender_failed))
        lam_rpi_progress(&lam_engine);
    if (LAM_UNLIKELY(lam_observed.messages)) {
        LAM_OBSERVE(probing, &search.wanted, comm);
        search.process = lam_p2p_source(&search.wanted, comm);
    }
    if (!flag) {
        lam_wait_explained(search_is_over, &search,
                           &(struct lam_about){.comm = comm, .route = from}, explain);
    } else {
        *flag = lam_rpi_test(&lam_engine, search_is_over, &search);
        if (!*flag)
            return MPI_SUCCESS;
    }
    if (!search.found)
        return search.process == LAM_ANY || comm->health.revoked
                   ? lam_fail_comm(comm)
                   : lam_fail_peer(lam_process_failure(&lam_engine, search.process));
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
    *request =
        lam_request_create(&lam_receive_ops, lam_about_message(room, from, message->comm), false);
    (*request)->transfer.data = lam_buffer_data(room);
    lam_rpi_receive_claimed(&lam_engine, &(*request)->transfer, message->claimed);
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
    lam_comm_release(message->comm);
    lam_object_remove(&message->object);
    free(message);
    return MPI_SUCCESS;
}

int lam_mrecv(struct lam_buffer room, MPI_Message *handle, MPI_Status *status)
{
    struct lam_request *request;
    lam_imrecv(room, handle, &request);
    return lam_request_wait(request, status);
}
