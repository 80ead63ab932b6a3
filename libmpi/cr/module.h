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

/* The selected one. NULL in a job that takes no checkpoints. */
extern const struct lam_cr_ops *lam_cr_module;
