/* What fault tolerance needs from the engine. Every call here needs the lock. */
#pragma once

#include "rpi/engine/transfer.h"

/* Takes what a dead process has sent, and then fails all that needs it, now and later. `fate`
 * is for their errors, as in "has died". */
void lam_process_mark_failed(struct lam_engine *engine, int process, const char *fate);

/* Whether a process has failed because its connection broke, as against one that was
 * marked as failed or never reached. */
bool lam_process_has_vanished(const struct lam_engine *engine, int process);

/* Cancels the pending transfers of a context, in the lanes whose bits are set, and drops those of
 * its unmatched messages that no sender waits for. A transfer that has matched runs to its end. */
void lam_rpi_withdraw(struct lam_engine *engine, uint64_t context, unsigned lanes);

/* Drops a claimed message. To its sender it has been received. */
void lam_rpi_discard_claimed(struct lam_unexpected *message);

/* Whether a pending receive has yet to match. */
bool lam_receive_is_posted(const struct lam_transfer *receive);

/* Ends such a receive with LAM_PEER_FAILED, for a failed process that might have sent to it. */
void lam_receive_give_up(struct lam_engine *engine, struct lam_transfer *receive, int process);
