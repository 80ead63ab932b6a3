/* What a leader hears from the nodes of its jobs. Either call may end jobs and their runs. */
#pragma once

#include "lamd/net/route.h"

/* Takes LAM_ROUTE_TO_LEADER. */
lam_route_handler lam_runs_on_message;

void lam_runs_lose_node(int slot);
