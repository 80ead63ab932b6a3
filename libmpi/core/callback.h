/* Running the program's code in the middle of a call. The thread is then outside the library: it
 * has no lock and no current call, so the code may call MPI, or wait for a thread that does. As
 * after a wait, anything that the caller does not hold may have changed when it comes back. */
#pragma once

#include "libmpi/core/blame.h"
#include "libmpi/core/call.h"

/* What the thread puts aside meanwhile. */
struct lam_callback {
    struct lam_call *call;
    struct lam_blame blame;
    struct lam_engine *engine; /* Whose lock it had. */
};

void lam_callback_begin(struct lam_callback *callback);
void lam_callback_end(const struct lam_callback *callback);
