/* Booting a universe, and adding a node to one. Call lam_ssi_load() first.
 *
 * Each node starts its own daemon and then launches its children in the tree, which do the same. If
 * one of those fails to, the origin starts again and logs in to every host itself. A daemon halts
 * if it loses its parent before the origin has committed the boot, so a boot that fails or is
 * interrupted leaves nothing running. */
#pragma once

#include "liblam/boot/launch.h"
#include "liblam/boot/local.h"
#include "liblam/universe/hostfile.h"

/* Boots all nodes of a plan, replacing an idle universe unless the new one is temporary. A
 * temporary universe halts when `local` is closed and its jobs have ended. Otherwise `local` is
 * good only for closing. */
int lam_boot(struct lam_local *local, const struct lam_boot_config *config,
             const struct lam_progress *progress, struct lam_error *error);

/* Adds a host, as node `id` or, if that is -1, after the highest. Returns the id. */
int lam_boot_grow(struct lam_local *local, const struct lam_host *host, int id,
                  const struct lam_progress *progress, struct lam_error *error);

/* Removes a node, ending the jobs that have ranks there, and returns when it has left. The last
 * node is refused. If it is this node, `local` is closed. */
int lam_boot_shrink(struct lam_local *local, int id, struct lam_error *error);

/* Checks or wipes, as the action of `config` says: here, and then on every other node. */
int lam_boot_check_or_wipe(const struct lam_boot_config *config,
                           const struct lam_progress *progress, struct lam_error *error);

/* The steps that the origin and each other host take alike. */

/* Starts this machine's daemon, in place of an idle one unless the universe is temporary. */
int lam_boot_start_here(struct lam_local *local, const struct lam_boot_config *config,
                        struct lam_error *error);

/* Boots the children of a node that is up. They boot theirs, as far as `config` lists them. */
int lam_boot_children(struct lam_local *local, const struct lam_boot_config *config, int parent,
                      const struct lam_progress *progress, struct lam_error *error);

/* Checks or wipes this machine alone. */
int lam_boot_check_or_wipe_here(const struct lam_boot_config *config, struct lam_error *error);
