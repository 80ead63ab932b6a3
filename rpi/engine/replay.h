/* What checkpoints need of the engine, to log messages and to put them back in a restart. Every
 * call needs the engine's lock. */
#pragma once

#include "rpi/engine/transfer.h"

/* Whether there is a channel to the process. */
bool lam_process_met(const struct lam_engine *engine, int process);

/* Whether a receive's or an unmatched message's envelope is that of a long message. */
bool lam_envelope_is_long(const struct lam_envelope *envelope);

/* Adds an unmatched message, as if the process had sent it. It needs the envelope's context, lane,
 * rank, tag, length, type and id. */
void lam_rpi_inject(struct lam_engine *engine, const struct lam_envelope *envelope,
                    const void *data, int process);

/* Hides the unmatched messages of a context in a list, and then lets them arrive anew. */
void lam_rpi_withhold(struct lam_engine *engine, uint64_t context, struct lam_list *held);
void lam_rpi_release(struct lam_engine *engine, struct lam_list *held);
