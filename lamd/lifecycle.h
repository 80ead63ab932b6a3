/* The daemon's life. Its states and their table are in lamd/core/daemon.h. */
#pragma once

/* Serves until halted. `owner` is the connection to whoever started the daemon, which hears when it
 * is ready. */
void lam_lifecycle_run(int owner);
