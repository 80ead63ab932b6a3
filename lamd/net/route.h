/* Messages from one daemon to any others, over the tree.
 *
 *     | source | hops | count | (slot, sequence) * count | type | message |
 *
 * Each hop splits the destinations among its links, so a message crosses a link once however many
 * nodes it is for. Between two live daemons messages arrive once and in order, even if a daemon on
 * the way dies: the source keeps each until it is acknowledged, and sends it again if need be. */
#pragma once

#include "liblam/protocol/wire.h"

enum lam_route_message {
    LAM_ROUTE_ACK,      /* the last sequence number taken */
    LAM_ROUTE_QUESTION, /* serial, service, question */
    LAM_ROUTE_ANSWER,   /* serial, success, answer or text */
    LAM_ROUTE_LEAVE,    /* (nothing) */

    /* From a job's leader to its node jobs. Each starts with the job. */
    LAM_ROUTE_LAUNCH,    /* mpirun's CPUs, struct lam_job */
    LAM_ROUTE_SIGNAL,    /* signal */
    LAM_ROUTE_INTERRUPT, /* a signal that asks the ranks to end */
    LAM_ROUTE_SPARE,     /* The job has ended well. */
    LAM_ROUTE_INPUT,     /* bytes */
    LAM_ROUTE_CREDIT,    /* how many bytes of output mpirun has taken */
    LAM_ROUTE_FENCE_DONE,
    LAM_ROUTE_NEXT_ROUND, /* The ranks that have rejoined may go on. */
    LAM_ROUTE_NOTICE,     /* struct lam_notice, the members that it is for */

    /* From a node job to its job's leader. Each starts with the job. */
    LAM_ROUTE_STARTED,
    LAM_ROUTE_NOT_STARTED, /* status, reason */
    LAM_ROUTE_FAILED,      /* status, reason */
    LAM_ROUTE_EXPECT_ALL,  /* A first rank has called MPI_Init. */
    LAM_ROUTE_EXPECT,      /* a rank that another waits for */
    LAM_ROUTE_REJOINED,    /* rank, whether its last program called MPI_Init. The next one waits. */
    LAM_ROUTE_FENCED,
    LAM_ROUTE_INPUT_WANTED,
    LAM_ROUTE_OUTPUT,     /* rank, descriptor, bytes */
    LAM_ROUTE_NOTE,       /* a note for mpirun */
    LAM_ROUTE_NOTIFIED,   /* a rank's struct lam_notice, its members */
    LAM_ROUTE_RANK_ENDED, /* struct lam_rank_end, its stack if it crashed */
    LAM_ROUTE_IDLE,       /* The ranks have ended, but may have left processes behind. */
    LAM_ROUTE_LEAVING,    /* A signal has told the daemon to end. */
    LAM_ROUTE_HALTED,     /* The universe's halt has killed the ranks. */
    LAM_ROUTE_DONE,       /* Nothing of the job is left on the node. */

    LAM_ROUTE_MESSAGES
};

typedef void lam_route_handler(int source, struct lam_wire *message);

void lam_route_start(void);

/* These destroy the message. It is never delivered before they return, even to this node. */
void lam_route_send(int slot, enum lam_route_message type, struct lam_wire *message);
void lam_route_multicast(const int *slots, int count, enum lam_route_message type,
                         struct lam_wire *message);

/* Takes a LAM_OVERLAY_ROUTED message from a neighbour. */
void lam_route_receive(struct lam_wire *message);

/* The tree has changed, so messages may have been lost. */
void lam_route_retry(void);

/* The node is down. */
void lam_route_forget(int slot);

/* Whether nothing waits to be delivered to this node itself. */
bool lam_route_idle(void);

/* Whether every node has acknowledged all that was sent to it. */
bool lam_route_settled(void);

/* Hands a message that has arrived to the part of the daemon that it is for. */
void lam_dispatch(int source, enum lam_route_message type, struct lam_wire *message);
