/* A nonblocking connection that carries messages. */
#pragma once

#include "liblam/universe/channel.h"

struct lam_link;

/* Any of these may destroy the link. */
struct lam_link_events {
    void (*greeted)(void *owner); /* Optional. A sealed link can send from now on. */
    void (*message)(void *owner, uint32_t type, struct lam_wire *message);
    void (*drained)(void *owner); /* Optional. All that was queued has left. */
    /* The other end has closed, or broken the protocol. The owner must destroy the link. */
    void (*closed)(void *owner, const char *why);
};

enum lam_link_kind {
    LAM_LINK_PLAIN,    /* Local, and needs no greeting. */
    LAM_LINK_CLIENT,   /* Local. The other end greets first. */
    LAM_LINK_ACCEPTED, /* From another daemon, sealed. */
    LAM_LINK_DIALLED,  /* To another daemon, sealed. It may still be connecting. */
};

/* Takes over the socket. */
struct lam_link *lam_link_create(int socket, enum lam_link_kind kind,
                                 const struct lam_link_events *events, void *owner);
void lam_link_destroy(struct lam_link *link);

/* Makes lam_link_destroy() reset the connection, so that the other end takes it for no hang-up. */
void lam_link_break(struct lam_link *link);

void lam_link_hand_over(struct lam_link *link, const struct lam_link_events *events, void *owner);

/* Queues a copy of what `message` has not yet read. NULL is an empty message. */
void lam_link_copy(struct lam_link *link, uint32_t type, const struct lam_wire *message);

/* The same, and destroys the message. */
void lam_link_send(struct lam_link *link, uint32_t type, struct lam_wire *message);

void lam_link_refuse(struct lam_link *link, const char *why);

/* Sends a reply of one number with up to LAM_CHANNEL_PASSED descriptors, which stay the caller's.
 * Nothing may be queued. */
void lam_link_pass(struct lam_link *link, int64_t number, const int *passed, size_t count);

/* In the handler of a message: the descriptor that came with it, or -1. It stays the link's. */
int lam_link_received(const struct lam_link *link);

/* Writes now what the socket will take. Returns whether closing the link would lose nothing. */
bool lam_link_flush(struct lam_link *link);

/* Of a link that has closed: whether the other end closed it in good order; whether its host
 * itself, and no firewall, refused the connection; and for how long that host had been silent. */
bool lam_link_was_hung_up(const struct lam_link *link);
bool lam_link_was_refused(const struct lam_link *link);
int lam_link_silent_ms(const struct lam_link *link);

size_t lam_link_backlog(const struct lam_link *link);
int lam_link_socket(const struct lam_link *link);
