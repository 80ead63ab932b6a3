/* This rank's part in one attempt at a checkpoint. */
#pragma once

#include "libmpi/cr/cr.h"

extern struct lam_attempt {
    uint64_t number, cut;
    enum lam_cr_stage stage;
    struct lam_error refusal;
} lam_attempt;

static inline bool lam_attempt_is_between(enum lam_cr_stage first, enum lam_cr_stage last)
{
    return lam_attempt.stage >= first && lam_attempt.stage <= last;
}

/* Gives up the attempt, unless there is none. The text follows "rank N". */
void lam_attempt_refuse(const char *format, ...) LAM_PRINTF(1, 2);

/* Sets `lam_rpi_observer`, or clears it, according to whether the attempt or the replay needs it.
 */
void lam_attempt_set_tap(void);

/* census.c: what the rank has open at its cut. */

struct lam_census_entry {
    struct lam_cr_tally tally;
    char *lineage; /* NULL for one of the library's own. */
};

/* Lists the communicators, and refuses the attempt if anything cannot be saved. */
void lam_census_take(void);
void lam_census_forget(void);

/* NULL if the rank had no such communicator. */
const struct lam_census_entry *lam_census_find(uint64_t context);

/* How many the rank has called by now. */
uint64_t lam_census_collectives(const struct lam_comm *comm);

void lam_census_put_tallies(struct lam_wire *report);

/* "an active request (...)" or the like, for the caller to free(); NULL if the rank has none. */
char *lam_census_unfinished(void);

/* Whether MPI_Mprobe has given the program a message that it has yet to receive. */
bool lam_census_has_probed(void);

/* marker.c: the frames that cut the channels. */

void lam_markers_open(void);
void lam_markers_forget(void);

/* Moves on to CUT, SAVED or ENDED, and tells every process to which there is a channel. */
void lam_markers_send(enum lam_cr_stage stage);

/* The `opened` of a tap, which tells those that come later. */
bool lam_markers_greet(struct lam_envelope *first);

/* Whether the markers of the cut have arrived. */
bool lam_markers_echoed(void);

/* Waits until all that this rank has sent has arrived. */
void lam_markers_flush(void);

/* Whether the process sent a message after its cut. */
bool lam_marker_precedes(int process, uint32_t id);

/* How far before or after the process's marker a message is, as a number that rises with time. */
int64_t lam_marker_offset(int process, uint32_t id);

/* Asks for the data of a long message that is unmatched. It comes to lam_log_take_copy(). */
void lam_marker_fetch(int process, uint32_t id, int ticket);

/* Carries a struct lam_setup_count to the process's lam_audit_take_count(). */
void lam_marker_announce(int process, uint32_t certain, uint32_t likely);

/* log.c: the messages that cross the cut, and what the wildcards match after it. */

/* Of the first bytes of a message. */
uint64_t lam_log_checksum(const struct lam_data *data, uint64_t bytes);

void lam_log_accept(const struct lam_transfer *receive, int process);
void lam_log_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome);
void lam_log_wildcard(const struct lam_envelope *matched, int tag, bool done);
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

/* replay.c: a restart. */

/* Restores the rank from a checkpoint's directory, or rejects that. Only the first call replays,
 * and the rank must have nothing unfinished then. */
int lam_replay_start(const char *checkpoint);

/* At the first safe point: rejects the checkpoint if the program has not claimed all of it. */
void lam_replay_check_claimed(void);

void lam_replay_on(const struct lam_comm *comm);
void lam_replay_accept(const struct lam_transfer *receive);
void lam_replay_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome);

/* Comes when a receive has matched, or a probe has found a message, and may come again for that. */
void lam_replay_check_probed(const struct lam_envelope *message);

/* Whether the message has come from the log. */
bool lam_replay_is_logged(const struct lam_envelope *message);

void lam_replay_pass_wildcard(uint64_t context, int tag);

/* Whether the program has yet to claim something, or an early message to come again. */
bool lam_replay_is_unfinished(void);
void lam_replay_wait_for_early(void);

/* Whether the replay needs the tap. */
bool lam_replay_is_on(void);

/* For when no rank awaits an early message. */
void lam_replay_end(void);
