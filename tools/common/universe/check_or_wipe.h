/* What recon and lamwipe share: a login to each host of a hostfile, which starts no daemon. */
#pragma once

#include "liblam/boot/config.h"
#include "tools/common/command/command.h"

struct lam_check_or_wipe {
    enum lam_boot_action action;
    const char *outcome; /* How -v ends a node's line. */
    const char *hostfile, *prefix;
    int verbosity;
    int first_hosts; /* Take only so many; 0 is all. */
    bool go_on;      /* After a host has failed. */
};

/* Returns the number of nodes. Exits if any failed, having said why. */
int lam_check_or_wipe_run(const struct lam_check_or_wipe *request);
