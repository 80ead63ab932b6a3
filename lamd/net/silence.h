/* Nodes that do not answer, but have not been given up. The neighbour that waits for one tells all
 * the daemons that it can still reach, so that they can tell their users. */
#pragma once

#include "lamd/net/route.h"
#include "liblam/util/error.h"

/* `changed` runs on each of those daemons when a node falls silent, and when it is back. */
void lam_silence_start(void (*changed)(int slot, bool silent));

/* Saying it again tells those who could not be reached before. */
void lam_silence_announce(int slot, bool silent);
lam_route_handler lam_silence_on_message;
void lam_silence_lose_node(int slot);

/* A silent node that keeps us from reaching `slot`, which may be that one itself; or -1. */
int lam_silence_on_way_to(int slot);

/* The news, as users are told it. */
struct lam_error lam_silence_describe(int slot, bool silent);
