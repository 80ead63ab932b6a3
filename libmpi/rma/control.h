/* The control frames of wire.h, which open and close epochs, and the queue for this rank's lock in
 * a window that is not direct. A rank may address itself here; that sends nothing. */
#pragma once

#include "libmpi/rma/wire.h"

/* The `lock` and `unlock` of target.h. */
int lam_control_lock(struct lam_win *win, struct lam_target *target, bool exclusive);
void lam_control_unlock(struct lam_win *win, struct lam_target *target, bool exclusive);

/* Sends a POST or a COMPLETE. */
void lam_control_send(struct lam_win *win, struct lam_target *to, enum lam_action action);

void lam_control_take(struct lam_win *win, struct lam_target *from, enum lam_action action,
                      bool exclusive);

/* Grants what the death of a rank has made due or, if `dead` is NULL, the passing of time. */
void lam_lock_queue_review(struct lam_win *win, struct lam_target *dead);

/* For a window that this rank abandons: no other is to wait for its lock. */
void lam_lock_queue_grant_all(struct lam_win *win);
