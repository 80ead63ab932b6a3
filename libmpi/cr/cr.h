/* What the rest of the library does for checkpoints. liblam/protocol/checkpoint.h has the course of
 * one.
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
#include "libmpi/comm/comm.h"
#include "rpi/engine/observer.h"
#include "rpi/engine/replay.h"

/* As the library opens, and before it enters its last fence or closes. */
int lam_cr_open(struct lam_error *error);
void lam_cr_finish(void);

/* Carries out an order of mpirun's, and puts the report into the snapshot's contents. */
void lam_cr_obey(const struct lam_cr_order *order, struct lam_snapshot *snapshot);

/* Names a communicator that the program has made, once its context is final, and returns it. Either
 * argument may be NULL. */
struct lam_comm *lam_cr_adopt(struct lam_comm *comm, struct lam_comm *parent);

/* These come before the program's sends, and its receives and matching probes, on a communicator
 * whose health says that it is watched. See usage.h. */
void lam_cr_mind_send(const struct lam_transfer *send, int process, const struct lam_comm *comm);
void lam_cr_mind_receive(const struct lam_envelope *wanted, const struct lam_comm *comm);

/* The rest is to be called only while `lam_rpi_observer` is set. */

/* Comes before a receive or a probe from any source, and may narrow it. Returns its process. */
int lam_cr_steer(struct lam_envelope *wanted, const struct lam_comm *comm);

/* Comes before such a receive starts, or when such a probe has found a message. `matched` stays in
 * place until the receive is done. */
void lam_cr_follow(const struct lam_envelope *matched, int tag, bool done);

/* Comes when any probe has found a message. */
void lam_cr_mind_probe(const struct lam_envelope *found, int process);

/* Comes at a moment when this rank may reach the process's part of a window, whose communicator
 * this is: as an epoch opens, and once its operations are complete. */
void lam_cr_mind_access(const struct lam_comm *comm, int process);
