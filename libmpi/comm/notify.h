/* Notices to a communicator's members, which go through the job's leader. */
#pragma once

#include "liblam/rank/survival.h"

struct lam_comm;

/* Sends a notice that is for, or about, the communicator's members. */
int lam_comm_notify(const struct lam_comm *comm, const struct lam_notice *notice);

/* The same, outside any call of the program's. */
int lam_comm_try_notify(const struct lam_comm *comm, const struct lam_notice *notice,
                        struct lam_error *error);
