/* Jobs that a rank spawns. Each joins its parent's run, and its ranks go where there is most room.
 */
#pragma once

#include "lamd/services/ask.h"

lam_service_handler lam_spawn_serve;
