/* The supervisor: the daemon's parent, which sleeps until the daemon ends. Whatever the daemon had
 * started then becomes the supervisor's child, so even after `kill -9` of the daemon there is
 * someone to end the ranks' process groups and to remove the session. */
#pragma once

#include "liblam/util/error.h"

/* The exit status of a daemon that has spared processes (lamd/node/orphans.h). The supervisor then
 * kills only what the daemon ran for itself. */
enum { LAM_SUPERVISOR_SPARE = 3 };

/* Forks, and returns in the child only. The supervisor shares `lock`, and closes `owner`. */
int lam_supervisor_start(int lock, int owner, struct lam_error *error);
