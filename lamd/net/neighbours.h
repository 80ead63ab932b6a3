/* The links to other daemons, and the messages on them. lamd/net/overlay.h makes and drops them. */
#pragma once

#include "lamd/net/link.h"
#include "liblam/util/list.h"

enum lam_overlay_message {
    LAM_OVERLAY_KNOCK = LAM_MESSAGES, /* the sender's slot, the receiver's, enum lam_knock */
    LAM_OVERLAY_WELCOME,
    LAM_OVERLAY_NODES,  /* for each node: its slot, struct lam_node, why it is down if that is known
                         */
    LAM_OVERLAY_ROUTED, /* see lamd/net/route.h */
    LAM_OVERLAY_HALT,   /* The whole universe halts. */
    LAM_OVERLAY_GOODBYE, /* why the sender halts alone. Its link closes later. */
    LAM_OVERLAY_MENDED,  /* A link was made again, so messages may have been lost. */
};

/* Why a daemon dials another. */
enum lam_knock {
    LAM_KNOCK_JOIN,   /* A new node comes to its parent. */
    LAM_KNOCK_ATTACH, /* One that has joined has no link to its parent. */
    LAM_KNOCK_PROBE,  /* A parent wants to know whether its child lives. */
    LAM_KNOCK_HALT,   /* The universe halts, and the node between the two is silent. */
};

struct lam_neighbour {
    struct lam_list link_in_list; /* In `lam_unattached`, or in `lam_neighbours` once attached. */
    struct lam_link *link;
    struct event *deadline; /* Until it is attached. */
    int slot;               /* -1 until it has knocked to attach. */
    bool attached, dialled;
    bool halts;    /* It told us to halt. */
    bool awaited;  /* We told it to halt, and wait for its link to close. */
    char *goodbye; /* Why it halts, if it has said so. */
};

extern struct lam_list lam_neighbours, lam_unattached;

/* The attached link to a neighbour, or NULL. */
struct lam_link *lam_neighbour_link(int slot);

/* Sends a message to every neighbour but `except`, and destroys it. */
void lam_neighbours_flood(enum lam_overlay_message type, struct lam_wire *message, int except);

/* Writes what is queued for the neighbours. Returns whether all of it has left. */
bool lam_neighbours_flush(void);
