/* Jobs that a rank spawns. Each joins its parent's run, on the nodes that have the most room. */
#pragma once

#include "lamd/services/ask.h"

lam_service_handler lam_spawn_serve;
