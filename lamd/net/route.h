/* Messages from one daemon to any others, over the tree.
 *
 *     | source | hops | count | (slot, sequence) * count | type | message |
 *
 * Each hop splits the destinations among its links, so a message crosses a link once however many
 * nodes it is for. Between two live daemons messages arrive once and in order, even if a link
 * breaks or a daemon on the way dies: the source keeps each until it is acknowledged, and sends it
 * again if need be. So a message may overtake one from another source that was its cause. */
#pragma once

#include "liblam/protocol/wire.h"

enum lam_route_message {
    LAM_ROUTE_ACK,       /* the last sequence number taken */
    LAM_ROUTE_QUESTION,  /* serial, service, question */
    LAM_ROUTE_ANSWER,    /* serial, success, answer or text */
    LAM_ROUTE_DETOUR,    /* whether it is on its way back, the asker's slot, a question */
    LAM_ROUTE_LEAVE,     /* (nothing): lamshrink is removing the node. */
    LAM_ROUTE_SILENCE,   /* slot, whether it is silent: see lamd/net/silence.h */
    LAM_ROUTE_TO_NODE,   /* job, enum lam_to_node, its fields: see lamd/net/job_messages.h */
    LAM_ROUTE_TO_LEADER, /* job, enum lam_to_leader, its fields */
    LAM_ROUTE_MESSAGES
};

typedef void lam_route_handler(int source, struct lam_wire *message);

/* `handlers` has the one that takes each type of message, but for LAM_ROUTE_ACK. */
void lam_route_start(lam_route_handler *const handlers[LAM_ROUTE_MESSAGES]);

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
