/* What the tracer does to one thread, with ptrace(). Each call fails with errno set: ESRCH if the
 * thread has ended, and ETIMEDOUT if it does not stop. */
#pragma once

#include "liblam/image/save/thread.h"

enum { LAM_TRACEE_PATIENCE_S = 30 };

/* Attaches to the thread, and tells it to stop. */
int lam_tracee_seize(struct lam_thread *thread);

/* Waits until it has, and reads its registers into `registers`. */
int lam_tracee_await(struct lam_thread *thread, struct user_regs_struct *registers);

/* Lets a stopped thread run for a moment, and reads its registers again. */
int lam_tracee_nudge(struct lam_thread *thread);

/* Fills in the rest of the record. Fails with EOVERFLOW if too many signals are pending. */
int lam_tracee_examine(struct lam_thread *thread);

/* Gives a restored thread its vector registers and its signal mask. */
int lam_tracee_reinstate(struct lam_thread *thread);

/* Lets the thread go on from its record's registers. */
void lam_tracee_release(struct lam_thread *thread);
