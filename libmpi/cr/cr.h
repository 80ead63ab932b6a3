/* A rank's side of checkpoints. image.c and shared_windows.c save whole processes. The rest serves
 * programs that name their memory and have safe points: liblam/protocol/checkpoint.h has the course
 * of such a checkpoint, and events.c is where the program's doings come in.
 *
 * Every rank cuts at the same safe point, but each in its own time, so messages cross the cut:
 *
 *     sender    ───●────────┃────●─────────       a late message is logged, and replayed
 *                   ╲ late        ╲ early
 *     receiver  ─────╲─────────────●────┃──       an early one is noted, and when the sender
 *                     ╲─────────────────╂─●       sends it again it is checked and dropped
 *
 * Both are the receiver's business. What it received early may rest on what its sender's wildcards
 * matched after the cut, so those are noted too, and match the same senders in a restart.
 *
 * Only the program's own messages are saved. Those of a collective depend on where the ranks run,
 * so a collective that crosses the cut has the checkpoint refused. */
#pragma once

#include "liblam/protocol/snapshot.h"

/* As the library opens, and before it enters its last fence or closes. */
int lam_cr_open(struct lam_error *error);
void lam_cr_finish(void);

/* As the library opens, before the helper thread may get an order. */
void lam_cr_open_images(void);

/* Carries out a directive of mpirun's, and puts the report into the snapshot's contents. */
void lam_cr_take_directive(const struct lam_cr_directive *directive, struct lam_snapshot *snapshot);

/* Carries out the orders of a freeze (liblam/protocol/freeze.h), to its end. It runs in the helper
 * thread, and may return in another process. */
void lam_cr_freeze(void);
