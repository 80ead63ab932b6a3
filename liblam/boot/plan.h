/* From a hostfile to a boot configuration. Call lam_ssi_load() first. */
#pragma once

#include "liblam/boot/config.h"
#include "liblam/universe/hostfile.h"

/* Puts this machine in slot 0, with schedule=no if the hostfile does not list it; ids follow the
 * file's order. With `hostfile` NULL the universe is this machine, with the CPUs that we may use.
 * `prefix` is the installation on hosts that name none; NULL means the same path as here.
 * The configuration points into `hostfile` and `prefix`. */
int lam_plan_create(struct lam_boot_config *config, const struct lam_hostfile *hostfile,
                    const char *prefix, struct lam_error *error);
void lam_plan_destroy(struct lam_boot_config *config);

/* What the scheduler calls this machine, or else what it calls itself. */
const char *lam_plan_node_name(void);

/* Whether `name` means this machine. DNS is asked only about a name that starts like our own. */
bool lam_plan_is_local(const char *name);
