/* Markers: the frames that cut the channels. */
#pragma once

#include "liblam/protocol/checkpoint.h"
#include "libmpi/comm/comm.h"

void lam_markers_open(void);
void lam_markers_forget(void);

/* Moves on to CUT, SAVED or ENDED, and tells every process to which there is a channel. */
void lam_markers_send(enum lam_cr_stage stage);

/* An observer's `channel_opened`, which gives a marker to the channels that come later. */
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

/* An observer's `epoch`. It refuses the attempt if the process is on the other side of the cut. */
void lam_markers_check_access(const struct lam_comm *comm, int process);
