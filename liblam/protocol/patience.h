/* How long a host may be silent. Daemons and ranks keep the same times. */
#pragma once

enum {
    LAM_SILENCE_S = 5,   /* After so long the user is told. */
    LAM_PATIENCE_S = 60, /* After so long it is given up, unless boot_patience is set. */
    LAM_PATIENCE_MAX_S = 604800,
};
