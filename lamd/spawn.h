/* Jobs that a rank spawns. Each joins its parent's run, and its ranks go where there is most room.
 */
#ifndef LAMD_SPAWN_H
#define LAMD_SPAWN_H

#include "lamd/ask.h"

lam_service_handler lam_spawn_serve;

#endif
