/* What checkpoints need of the engine: to watch receives, to mark channels, and to put messages
 * back. Every call needs the engine's lock. */
#pragma once

#include "rpi/engine/frame.h"

/* These may run in a thread of the library, as the handlers of frames do. */
struct lam_tap {
    /* A receive has matched a long message from another process, whose data is yet to come. */
    void (*accepted)(const struct lam_transfer *receive, int process);
    /* A receive is about to be done. `process` is LAM_ANY if it has none. */
    void (*ended)(const struct lam_transfer *receive, int process, enum lam_outcome outcome);
    /* A channel is new. If this returns true, it has filled in the channel's first frame, which
     * belongs to LAM_LAYER_CHECKPOINTS and has no data. */
    bool (*opened)(struct lam_envelope *first);
};

/* NULL while nobody watches. */
extern const struct lam_tap *lam_tap __attribute__((visibility("hidden")));

/* Whether there is a channel to the process. */
bool lam_process_met(int process);

/* Whether a receive's or an unmatched message's envelope is that of a long message. */
bool lam_envelope_is_long(const struct lam_envelope *envelope);

/* Adds an unmatched message, as if the process had sent it. It needs the envelope's context, lane,
 * rank, tag, length, type and id. */
void lam_rpi_inject(const struct lam_envelope *envelope, const void *data, int process);

/* Hides the unmatched messages of a context in a list, and then lets them arrive anew. */
void lam_rpi_withhold(uint64_t context, struct lam_list *held);
void lam_rpi_release(struct lam_list *held);
