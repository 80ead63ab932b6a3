/* Maps, ranks and binds a node's ranks as a policy says. This is arithmetic, and looks at no
 * machine. */
#pragma once

#include "lamd/cpus/topology.h"

/* Whether the policy names a level or a count of CPUs, so that equal shares will not do. */
bool lam_layout_is_asked(const struct lam_policy *policy);

/* Fills in a set for each rank. Ranks with cores or threads of their own get those in `unclaimed`,
 * if the policy can be obeyed there. Returns whether each rank has found CPUs that no other rank of
 * the job needs; if not, the ranks have gone round the same CPUs again. */
bool lam_layout_place(const struct lam_topology *topology, const cpu_set_t *unclaimed,
                      const struct lam_policy *policy, int ranks, cpu_set_t *sets);
