/* The calls that go through the daemon of mpirun's node: agreeing, shrinking and revoking. */
#pragma once

#include "liblam/rank/survival.h"

struct lam_comm;

/* Sends the leader a notice that is for, or about, the communicator's members. */
int lam_comm_notify(const struct lam_comm *comm, const struct lam_notice *notice);

/* The same, outside any call of the program's. */
int lam_comm_try_notify(const struct lam_comm *comm, const struct lam_notice *notice,
                        struct lam_error *error);

/* Ends the agreement that a decision or a refusal is about. */
void lam_agreement_conclude(const struct lam_notice *notice);

/* Whether this rank has voted in an agreement that no blocking call waits for. */
bool lam_agreement_in_background(void);
