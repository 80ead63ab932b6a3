/* Deaths in the jobs of another mpirun, which no daemon of ours watches.
 *
 * A process that finalizes says so on each of its connections to other jobs. So one whose
 * connection ends without that has died. Whoever notices tells the members of its communicators,
 * through the daemons, since most of them may have no connection to the dead process. */
#pragma once

/* These come when the library opens, and before it closes. */
void lam_connected_open(void);
void lam_connected_close(void);

/* A process of another mpirun has died, which may be told more than once. This also connects to
 * the processes of its job that share a communicator with this one. They have most likely ended
 * with it, and what needs them then fails. */
void lam_connected_note_loss(int dead);
