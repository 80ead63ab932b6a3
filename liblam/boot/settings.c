/* The settings that all boot modules share. */
#include "liblam/boot/module.h"
#include "liblam/protocol/patience.h"
#include "liblam/settings/ssi.h"
#include "liblam/universe/universe.h"

struct lam_boot_settings lam_boot_settings;

static const struct lam_ssi_param params[] = {
    {.name = "interfaces",
     .text = &lam_boot_settings.interfaces,
     .initial_text = "",
     .help = "The interfaces or subnets that daemons and ranks use, such as eth1,10.2.0.0/16"},
    {.name = "ports",
     .text = &lam_boot_settings.ports,
     .initial_text = "",
     .help = "The TCP ports that daemons and ranks listen on, such as 50000-50099"},
    {.name = "node_variables",
     .text = &lam_boot_settings.node_variables,
     .initial_text = "",
     .help = "More variables that a batch system sets for each node, such as SCRATCH,FPGA_*"},
    {.name = "fanout",
     .value = &lam_boot_settings.fanout,
     .initial = 16,
     .min = 1,
     .max = LAM_UNIVERSE_NODES,
     .help = "How many nodes each node boots, and keeps links to"},
    {.name = "timeout",
     .value = &lam_boot_settings.timeout_s,
     .initial = 60,
     .min = 1,
     .max = 86400,
     .help = "Seconds that a host may take to log in and start its daemon"},
    {.name = "patience",
     .value = &lam_boot_settings.patience_s,
     .initial = LAM_PATIENCE_S,
     .min = 1,
     .max = LAM_PATIENCE_MAX_S,
     .help = "Seconds that a host may be silent before daemons and ranks give it up"},
    {.name = "grace",
     .value = &lam_boot_settings.grace_s,
     .initial = 25,
     .min = 0,
     .max = 86400,
     .help = "Seconds that ranks may take to end after a signal or the time limit"},
    {0},
};

static const struct lam_ssi_module shared = {.kind = LAM_SSI_BOOT, .params = params};
LAM_SSI_REGISTER(shared);
