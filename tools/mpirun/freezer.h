/* Leads the ranks through a freeze, as liblam/protocol/freeze.h describes. */
#pragma once

#include "tools/mpirun/coordinator.h"

/* Takes a checkpoint of images, and returns as lam_coordinator_run() does, or
 * LAM_COORDINATOR_HAS_SAFE_POINTS. With `stays_frozen`, a job that has been saved does not go on.
 */
int lam_freezer_save(struct lam_coordinator *coordinator, bool stays_frozen,
                     struct lam_error *error);

/* Waits until all ranks of a restart have been restored, and lets them go on. After a failure the
 * job must be ended. That is LAM_COORDINATOR_DAMAGED if another checkpoint may do. */
int lam_freezer_thaw(struct lam_coordinator *coordinator, struct lam_error *error);
