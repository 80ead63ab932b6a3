/* The frames that open and close epochs; see wire.h. A rank may send one to itself. */
#pragma once

#include "libmpi/rma/wire.h"

void lam_notice_send(struct lam_win *win, struct lam_target *to, enum lam_action action,
                     bool exclusive);
void lam_rma_notice_take(struct lam_win *win, struct lam_target *from, enum lam_action action,
                         bool exclusive);

/* Grants what a rank's death, or with NULL the passing of time, has made due. */
void lam_notice_review_lock(struct lam_win *win, struct lam_target *dead);

/* For a window that this rank deserts: no other is to wait for its lock. */
void lam_notice_grant_all(struct lam_win *win);
