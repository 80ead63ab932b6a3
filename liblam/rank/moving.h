/* What a rank needs from the runtime in order to be saved as an image, and to go on under another
 * daemon. Only lamd offers it, and only the helper thread makes these calls.
 *
 * A restored rank keeps its name, job id included, since contexts are derived from that. The
 * runtime translates between that id and the one that its present daemon knows. */
#pragma once

#include "liblam/image/image.h"
#include "liblam/protocol/freeze.h"
#include "liblam/rank/runtime.h"

/* This rank's part of the job page. It moves with lam_runtime_enter_page(). */
struct lam_freeze *lam_runtime_freeze(void);

/* Whether the rank has entered the job's fence, and has yet to hear that all have. */
bool lam_runtime_is_in_fence(void);

/* Whether the daemon has started another process, such as a script, and that this one. */
bool lam_runtime_is_wrapped(void);

/* Why the daemons hold something of this rank's that no image would have, or NULL. */
const char *lam_runtime_why_unmovable(void);

/* What joins a rank to its daemon, and is to be left out of its image. */
struct lam_runtime_ties {
    int descriptors[2];
    struct lam_image_range ranges[2];
    size_t range_count;
    const struct lam_given_descriptor *given;
    size_t given_count;
};

/* Keeps other threads from talking to the daemon. Fails if one is doing so now. */
bool lam_runtime_lock(struct lam_runtime_ties *ties);
void lam_runtime_unlock(void);

/* A restored rank makes these two calls before it unlocks the runtime. The first takes no lock, so
 * it may come while threads are stopped. From then on the identity tells of the new place. */
int lam_runtime_enter_page(const struct lam_image_handover *handover, struct lam_error *error);
int lam_runtime_rejoin(const struct lam_image_handover *handover, struct lam_error *error);

/* A variable of the restorer's environment, or NULL. */
const char *lam_handover_find(const struct lam_image_handover *handover, const char *name);

/* Once restored, a rank may publish one segment's ticket to the ranks of its node. */
_Atomic int64_t *lam_runtime_ticket_of(int rank);
