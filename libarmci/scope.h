/* The part of a group that takes part in a collective. */
#pragma once

#include "libarmci/group.h"

/* Returns the scope as a group, to be closed. The caller is outside it if its rank is -1.
 * Collective over the scope. */
ARMCI_Group lam_armci_scope_open(const char *call, int scope, const ARMCI_Group *group);
void lam_armci_scope_close(int scope, ARMCI_Group *part);

/* Lists the procs in the scope, in the group's order, and returns how many. Not collective. */
int lam_armci_scope_list(const char *call, int scope, const ARMCI_Group *group, int *procs);
