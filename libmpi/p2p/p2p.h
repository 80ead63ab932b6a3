/* Messages on a communicator, for the point-to-point calls and for everything built on them. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/datatype/buffer.h"
#include "rpi/engine/transfer.h"

#include <assert.h>

/* A rank of comm->remote, and a tag that is not negative. Either may be a wildcard in a receive,
 * and the rank may be MPI_PROC_NULL. */
struct lam_route {
    int rank, tag;
};

/* The fields are set one by one: a compound literal is built on the stack and then copied in wide
 * loads, which stall on the narrow stores before them. That was a fifth of an MPI_Irecv. */
static inline void lam_p2p_address(struct lam_envelope *envelope, int rank, int tag,
                                   const struct lam_comm *comm, enum lam_lane lane)
{
    envelope->context = comm->context;
    envelope->tag = tag;
    envelope->rank = rank;
    envelope->lane = (uint8_t)lane;
}

/* Makes the envelope that a receive or a probe looks for. Returns the source's process. */
static inline int lam_p2p_want(struct lam_envelope *wanted, struct lam_route from,
                               const struct lam_comm *comm, enum lam_lane lane)
{
    bool any_source = from.rank == MPI_ANY_SOURCE;
    lam_p2p_address(wanted, any_source ? LAM_ANY : from.rank,
                    from.tag == MPI_ANY_TAG ? LAM_ANY : from.tag, comm, lane);
    return any_source ? LAM_ANY : comm->remote->processes[from.rank];
}

/* The process that such an envelope names, or LAM_ANY. */
static inline int lam_p2p_source(const struct lam_envelope *wanted, const struct lam_comm *comm)
{
    return wanted->rank == LAM_ANY ? LAM_ANY : comm->remote->processes[wanted->rank];
}

/* Ends a transfer before it has started, in a lane that a failure has closed (comm/health.h). */
void lam_p2p_refuse(struct lam_transfer *transfer, const struct lam_comm *comm, enum lam_lane lane)
    __attribute__((cold));

/* Completes a receive from MPI_PROC_NULL. */
static inline void lam_p2p_receive_nothing(struct lam_transfer *transfer)
{
    *transfer = (struct lam_transfer){.outcome = LAM_SUCCEEDED,
                                      .receiving = true,
                                      .envelope = {.rank = MPI_PROC_NULL, .tag = MPI_ANY_TAG}};
}

/* The work of lam_p2p_send() and lam_p2p_receive() below, in a lane that is not closed. A receive's
 * source must not be MPI_PROC_NULL. */

LAM_ALWAYS_INLINE void lam_p2p_send_in_open_lane(struct lam_transfer *transfer,
                                                 struct lam_buffer data, struct lam_route to,
                                                 const struct lam_comm *comm, enum lam_lane lane,
                                                 uint8_t flags)
{
    if (LAM_UNLIKELY(to.rank == MPI_PROC_NULL)) {
        *transfer = (struct lam_transfer){.outcome = LAM_SUCCEEDED};
        return;
    }
    transfer->data = lam_buffer_data(data);
    lam_p2p_address(&transfer->envelope, comm->rank, to.tag, comm, lane);
    transfer->envelope.type = data.type->basic;
    transfer->envelope.flags = flags;
    lam_rpi_send(lam_engine_of_lane(comm, lane), transfer, comm->remote->processes[to.rank]);
}

LAM_ALWAYS_INLINE void lam_p2p_receive_in_open_lane(struct lam_transfer *transfer,
                                                    struct lam_buffer room, struct lam_route from,
                                                    const struct lam_comm *comm, enum lam_lane lane)
{
    assert(from.rank != MPI_PROC_NULL);
    transfer->data = lam_buffer_data(room);
    lam_rpi_receive(lam_engine_of_lane(comm, lane), transfer,
                    lam_p2p_want(&transfer->envelope, from, comm, lane));
}

/* Each of these starts a transfer, which may be done at once. The caller keeps the transfer, the
 * data, the datatype and the communicator alive until it is done. A send's flags are 0 or
 * those of lam_rpi_send(). Observers hear nothing of these two. */

LAM_ALWAYS_INLINE void lam_p2p_send(struct lam_transfer *transfer, struct lam_buffer data,
                                    struct lam_route to, const struct lam_comm *comm,
                                    enum lam_lane lane, uint8_t flags)
{
    if (lam_lane_is_closed(&comm->health, lane))
        lam_p2p_refuse(transfer, comm, lane);
    else
        lam_p2p_send_in_open_lane(transfer, data, to, comm, lane, flags);
}

LAM_ALWAYS_INLINE void lam_p2p_receive(struct lam_transfer *transfer, struct lam_buffer room,
                                       struct lam_route from, const struct lam_comm *comm,
                                       enum lam_lane lane)
{
    if (lam_lane_is_closed(&comm->health, lane))
        lam_p2p_refuse(transfer, comm, lane);
    else if (LAM_UNLIKELY(from.rank == MPI_PROC_NULL))
        lam_p2p_receive_nothing(transfer);
    else
        lam_p2p_receive_in_open_lane(transfer, room, from, comm, lane);
}

/* Cancels the partitions that are on their way in a communicator. */
void lam_partitioned_withdraw(const struct lam_comm *comm);

/* Drops the messages that MPI_Mprobe has claimed in a communicator, whose senders may wait. */
void lam_messages_withdraw(const struct lam_comm *comm);

/* The engine of the message that the program's handle names, or else the first. It needs no lock.
 */
struct lam_engine *lam_engine_of_message(const MPI_Message *handle);

/* The index of that message's communicator, or 0. */
uintptr_t lam_owner_of_message(const MPI_Message *handle);

/* Makes the predefined message. */
void lam_message_prepare(void);

int lam_p2p_unusual_result(const struct lam_transfer *transfer, MPI_Status *status)
    __attribute__((cold));

/* The error class of a transfer that is done. Also fills in `status`, unless that is NULL. */
static inline int lam_p2p_result(const struct lam_transfer *transfer, MPI_Status *status)
{
    if (LAM_UNLIKELY(transfer->outcome != LAM_SUCCEEDED))
        return lam_p2p_unusual_result(transfer, status);
    const struct lam_envelope *envelope = &transfer->envelope;
    lam_status_store(status, envelope->rank, envelope->tag, (int64_t)envelope->length);
    return MPI_SUCCESS;
}

/* For rpi/engine/detach.h: the messages that MPI_Mprobe has claimed. */
void lam_messages_detach(void);
