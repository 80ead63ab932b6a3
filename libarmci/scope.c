/* Makes the group of a scope. Narrow scopes are rare, so each call makes its own communicator, and
 * groups stay cheap. */
#include "libarmci/scope.h"

#include "libarmci/node.h"

#include <stdlib.h>

int lam_armci_scope_list(const char *call, int scope, const ARMCI_Group *group, int *procs)
{
    lam_armci_check_index(call, "the scope", scope, SCOPE_MASTERS + 1);
    int own = lam_armci_domain_of(lam_armci.all.rank), count = 0;
    bool *seen = lam_armci_allocate(lam_armci.all.size, sizeof *seen);
    for (int rank = 0; rank < group->size; rank++) {
        int proc = group->grp_to_abs[rank], domain = lam_armci_domain_of(proc);
        if (scope == SCOPE_ALL || (scope == SCOPE_NODE ? domain == own : !seen[domain]))
            procs[count++] = proc;
        seen[domain] = true;
    }
    free(seen);
    return count;
}

ARMCI_Group lam_armci_scope_open(const char *call, int scope, const ARMCI_Group *group)
{
    lam_armci_group_comm(call, group);
    if (scope == SCOPE_ALL)
        return *group;
    int *procs = lam_armci_allocate(group->size, sizeof *procs);
    return lam_armci_group_of_procs(lam_armci_scope_list(call, scope, group, procs), procs);
}

void lam_armci_scope_close(int scope, ARMCI_Group *part)
{
    if (scope != SCOPE_ALL)
        lam_armci_group_destroy(part);
}
