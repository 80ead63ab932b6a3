/* Announces the program's messages. */
#include "libmpi/p2p/observed.h"

#include "libmpi/p2p/request.h"

static bool reaches_peer(struct lam_route route, const struct lam_comm *comm)
{
    return route.rank != MPI_PROC_NULL && !lam_lane_is_closed(&comm->health, LAM_LANE_P2P);
}

bool lam_observe_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm)
{
    bool synchronous = false;
    if (reaches_peer(to, comm))
        LAM_OBSERVE(sending, data, to, comm, &synchronous);
    return synchronous;
}

void lam_observe_receive(struct lam_transfer *receive, struct lam_buffer room,
                         struct lam_route from, const struct lam_comm *comm)
{
    if (!reaches_peer(from, comm)) {
        lam_p2p_receive(receive, room, from, comm, LAM_LANE_P2P);
        return;
    }
    receive->data = lam_buffer_data(room);
    lam_p2p_want(&receive->envelope, from, comm, LAM_LANE_P2P);
    LAM_OBSERVE(receiving, &receive->envelope, comm);
    lam_rpi_receive(comm->engine, receive, lam_p2p_source(&receive->envelope, comm));
}

static bool has_message(const struct lam_transfer *receive)
{
    bool matched = receive->outcome == LAM_SUCCEEDED || receive->outcome == LAM_TRUNCATED;
    return matched && receive->envelope.rank != MPI_PROC_NULL;
}

void lam_observe_unseen(const struct lam_transfer *receive, const struct lam_request *request)
{
    if (has_message(receive))
        LAM_OBSERVE(received_unseen, receive, request->about.type, request->about.comm, request);
}

void lam_observe_received(const struct lam_transfer *receive, const struct lam_type *type,
                          const struct lam_comm *comm, const struct lam_request *request)
{
    if (has_message(receive))
        LAM_OBSERVE(received, receive, type, comm, request);
}
