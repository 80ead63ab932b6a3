/* Published names. Each is a file in the session directory of its publisher's node, and a daemon
 * looks in all the user's sessions of its suffix. So jobs of separate temporary universes meet, and
 * a name goes when its job or its session does. */
#pragma once

#include "lamd/services/ask.h"

lam_service_handler lam_names_serve_publish, lam_names_serve_unpublish, lam_names_serve_lookup;

/* Removes what a job has published on this node. */
void lam_names_withdraw(uint64_t job);
