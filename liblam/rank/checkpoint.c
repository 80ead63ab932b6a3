/* A rank's dealings with mpirun about checkpoints. */
#include "liblam/checkpoint.h"

#include "liblam/note.h"
#include "liblam/rank/self.h"

#include <stdlib.h>

const char *lam_runtime_checkpoint_path(const char *variable)
{
    /* A job that a rank spawns, or a program that it starts, inherits the rank's variables. */
    bool applies = lam_rank_state.events.socket >= 0 && !lam_runtime_parent_port();
    return applies ? getenv(variable) : NULL;
}

_Noreturn void lam_runtime_reject_checkpoint(const char *reason)
{
    lam_runtime_note(LAM_WIRE(LAM_NUMBER(LAM_NOTE_REJECTION)));
    lam_runtime_abort(EXIT_FAILURE, reason);
}
