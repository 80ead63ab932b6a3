/* A restart: what the checkpoint's log says is done again. */
#pragma once

#include "libmpi/comm/comm.h"

/* Restores the rank from a checkpoint's directory, or rejects that. Only the first call replays,
 * and the rank must have nothing unfinished then. */
int lam_replay_start(const char *checkpoint);

/* At the first safe point: rejects the checkpoint if the program has not taken up all of it. */
void lam_replay_check_leftovers(void);

/* Replays the entries of a communicator, which has a lineage. */
void lam_replay_on(const struct lam_comm *comm);

/* An observer's `receive_accepted` and `receive_ended`. */
void lam_replay_accept(const struct lam_transfer *receive);
void lam_replay_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome);

/* Comes when a receive has matched, or a probe has found a message, and may come again for that. */
void lam_replay_check_probed(const struct lam_envelope *message);

/* Whether the message has come from the log. */
bool lam_replay_is_logged(const struct lam_envelope *message);

/* Narrows a receive or a probe from any source to the sender that it matched in the first run. */
void lam_replay_steer(struct lam_envelope *wanted, const struct lam_comm *comm);

/* That receive has started, or that probe has found its message. */
void lam_replay_pass_wildcard(uint64_t context, int tag);

/* Whether the program has yet to take something up, or an early message has yet to come again. */
bool lam_replay_is_unfinished(void);

/* At the end of the run: waits for the early messages, so that each of them is checked. */
void lam_replay_wait_for_early(void);

/* Whether the replay needs to observe matching. */
bool lam_replay_is_on(void);

/* For when no rank awaits an early message. */
void lam_replay_end(void);
