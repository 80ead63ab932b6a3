/* lamshrink's request to remove a node. */
#pragma once

#include "lamd/services/ask.h"

/* Tells the node to leave, and answers when it is down. */
lam_service_handler lam_shrink_serve;

/* On that node: takes LAM_ROUTE_LEAVE. */
lam_route_handler lam_shrink_on_leave;

void lam_shrink_lose_node(int slot);
