/* The engine's state, for inspection, deadlock reports and checkpoints. Every call needs the
 * engine's lock. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "rpi/engine/transfer.h"

/* Calls `visit` for each transfer that is stalled: a receive that has not matched, or a send that
 * waits for its receive. `process` is the peer, or LAM_ANY. */
void lam_rpi_each_stalled(struct lam_engine *engine,
                          void (*visit)(const struct lam_transfer *transfer, int process,
                                        void *argument),
                          void *argument);

/* Why a stalled send was not simply buffered. */
enum lam_send_hold lam_transfer_hold(const struct lam_transfer *send);

/* Whether something is under way that will end with no further call by any program. */
bool lam_rpi_moving(const struct lam_engine *engine);

/* Returns false if nothing has passed between this process and that one. */
bool lam_process_flow(const struct lam_engine *engine, int process, struct lam_flow *flow);

/* The id that the next message to the process will have in its envelope. */
uint32_t lam_process_next_id(struct lam_engine *engine, int process);

struct lam_unmatched {
    const struct lam_envelope *envelope;
    int process;
    uint64_t sequence;
    int64_t age_s;
    const char *data; /* The start of its data. A long message's is still with the sender. */
    uint64_t data_bytes;
};

/* Calls `visit` for each unmatched message, oldest first, until it returns false. */
void lam_rpi_each_unmatched(struct lam_engine *engine,
                            bool (*visit)(const struct lam_unmatched *message, void *argument),
                            void *argument);
