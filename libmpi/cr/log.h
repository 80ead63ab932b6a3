/* The log: the messages that cross the cut, and what the wildcards match after it. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"
#include "rpi/engine/transfer.h"

/* Of the first bytes of a message. */
uint64_t lam_log_checksum(const struct lam_data *data, uint64_t bytes);

/* An observer's `receive_accepted` and `receive_ended`. */
void lam_log_accept(const struct lam_transfer *receive, int process);
void lam_log_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome);

/* A probe has found a message. */
void lam_log_probe(const struct lam_envelope *found, int process);

/* A receive from any source is about to start or, with `done`, such a probe has found a message.
 * `matched` stays in place until the receive is done. `tag` is the one that was asked for. */
void lam_log_wildcard(const struct lam_envelope *matched, int tag, bool done);

/* Logs the wildcards that are still pending as they stand. */
void lam_log_end_wildcards(void);

/* A copy with a `length` of 0 means that the message has been matched since. */
void lam_log_take_copy(int ticket, uint64_t length, uint64_t offset, const void *bytes,
                       size_t count);

/* Once all markers have come: logs the late messages that are unmatched. Returns whether the log is
 * complete; if not, it is to be called again. */
bool lam_log_complete(void);

/* It may run without the lock. */
void lam_log_write(struct lam_stored *file);
void lam_log_forget(void);
