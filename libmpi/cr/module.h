/* The `cr` modules, which decide what a rank's memory consists of. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"

struct lam_cr_ops {
    /* Writes the memory, in another thread, while the program waits at a safe point. */
    void (*save)(struct lam_stored *file);
    /* Reads it back, as far as the program has told of it by now. It may be called again. Returns
     * the name of something that is left over, for the caller to free(), or NULL. */
    char *(*restore)(struct lam_stored *file);
    /* Of the memory as it is now, to tell whether the program has changed it. */
    uint64_t (*checksum)(void);
};

/* The selected one. NULL in a job that takes no checkpoints, or only images. */
extern const struct lam_cr_ops *lam_cr_module;

/* Whether the program has made any of the calls that go with it. */
extern bool lam_cr_was_called;

/* Whether the program has come to MPI_Finalize, or is closing its last session. */
bool lam_cr_is_finishing(void);
