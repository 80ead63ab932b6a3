/* A client's blocking connection to the daemon of its node. */
#pragma once

#include "liblam/protocol/protocol.h"
#include "liblam/protocol/wire.h"
#include "liblam/util/error.h"

enum { LAM_CHANNEL_PASSED = 2 };

struct lam_channel {
    int socket;
    int passed[LAM_CHANNEL_PASSED];   /* The descriptors that came last. They are the caller's. */
    bool lost;                        /* The other end has closed. */
    void (*delayed)(const char *why); /* Optional. Hears what holds up a question. */
};

/* Connects to the daemon of a session directory. */
int lam_channel_open(struct lam_channel *channel, const char *session, struct lam_error *error);

/* Takes over a connected socket, and sends the greeting. */
int lam_channel_greet(struct lam_channel *channel, int socket, struct lam_error *error);

void lam_channel_close(struct lam_channel *channel);

/* Sends `message` and destroys it. NULL is an empty message. */
int lam_channel_send(struct lam_channel *channel, enum lam_message_type type,
                     struct lam_wire *message, struct lam_error *error);

/* Sends a message of one number on a local socket, with up to LAM_CHANNEL_PASSED descriptors, which
 * stay the caller's. Fails with errno set. */
int lam_channel_send_descriptors(int socket, enum lam_message_type type, int64_t number,
                                 const int *descriptors, size_t count);

/* Waits for a message and returns its type. A refusal is returned as an error. The caller destroys
 * `message`, which is empty after a failure. Reads no byte past the message, so poll() stays true.
 */
int lam_channel_receive(struct lam_channel *channel, struct lam_wire *message,
                        struct lam_error *error);

/* Sends `message` and replaces it with the reply. NULL is an empty message, and drops the reply. */
int lam_channel_call(struct lam_channel *channel, enum lam_message_type type,
                     struct lam_wire *message, struct lam_error *error);

struct lam_question {
    enum lam_service service;
    struct lam_wire message;
    const int *nodes; /* The ids of those to ask. */
    int node_count;   /* 0 asks every node. */
    /* Called for each node that answers, in no set order. May be NULL. */
    void (*answered)(void *context, int node, struct lam_wire *answer);
    void *context;
};

/* Asks, destroys the question's message, and waits for every node. Fails with the reason of the
 * first node that could not answer; the others' answers are delivered all the same. */
int lam_channel_ask(struct lam_channel *channel, struct lam_question *question,
                    struct lam_error *error);

/* Asks one node or all, and replaces `message` with an answer that is not empty, if there is one.
 * NULL is an empty question, and drops the answer. */
enum { LAM_ALL_NODES = -1 };
int lam_channel_ask_node(struct lam_channel *channel, int node, enum lam_service service,
                         struct lam_wire *message, struct lam_error *error);
