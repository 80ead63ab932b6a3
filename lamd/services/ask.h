/* Questions that a client puts to some nodes. Each node answers once, now or later. A node that
 * goes down first is answered for, so no question waits for ever on a dead node. If the question
 * needs no waiting, so is a silent node, and one that takes too long, since its daemon may be
 * stopped. Any other question waits for a silent node, and its client is told so. */
#pragma once

#include "lamd/net/route.h"
#include "liblam/protocol/protocol.h"

/* Long enough for a silent host to be known as such. */
enum { LAM_ASK_PATIENCE_MS = 10000 };

struct lam_client;

/* Where an answer goes. It may be kept for any time. */
struct lam_asker {
    int slot;
    int64_t serial;
};

typedef void lam_service_handler(struct lam_asker asker, struct lam_wire *question);

/* Destroys the answer. NULL is an empty one. */
void lam_answer(struct lam_asker asker, struct lam_wire *answer);
void lam_answer_error(struct lam_asker asker, const char *format, ...) LAM_PRINTF(2, 3);

/* Has a question come here again by way of the node `slot`, and so after all that this node has
 * sent us until then. It destroys the question. */
void lam_ask_again_after(int slot, struct lam_asker asker, enum lam_service service,
                         struct lam_wire *question);

/* Takes a client's LAM_ASK. */
void lam_asks_start(struct lam_client *client, struct lam_wire *message);

lam_route_handler lam_asks_on_answer;
void lam_asks_lose_node(int slot);
void lam_asks_take_silence(int slot, bool silent);
void lam_asks_lose_client(struct lam_client *client);
