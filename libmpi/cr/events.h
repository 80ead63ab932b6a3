/* The observers through which checkpoints follow the program. */
#pragma once

/* Subscribes to the events that are needed now, and to no others. Call it whenever the attempt, the
 * replay, the audit or the sampling may have begun or ended. */
void lam_cr_review_subscriptions(void);
