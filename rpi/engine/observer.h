/* The events that only the engine sees. libmpi/observer passes them on to its subscribers. */
#pragma once

#include "rpi/engine/frame.h"

/* These run under the engine's lock, perhaps in a thread of the library, and must not wait. */
struct lam_rpi_observer {
    /* A receive has matched a long message from another process, whose data is yet to come. */
    void (*accepted)(const struct lam_transfer *receive, int process);
    /* A receive is about to be done. `process` is LAM_ANY if it has none. */
    void (*ended)(const struct lam_transfer *receive, int process, enum lam_outcome outcome);
    /* The sender has cancelled a message that was waiting here for its receive. */
    void (*withdrawn)(const struct lam_envelope *message);
    /* A send was cancelled before it left, while it was queued just behind `ahead`. */
    void (*unqueued)(const struct lam_transfer *send, struct lam_transfer *ahead);
    /* A channel is new. If this returns true, it has filled in the channel's first frame, which
     * belongs to LAM_LAYER_CHECKPOINTS and has no data. */
    bool (*opened)(struct lam_envelope *first);
};

/* NULL while nobody observes. It is set under the engine's lock. */
extern const struct lam_rpi_observer *lam_rpi_observer __attribute__((visibility("hidden")));
