/* Groups of procs. */
#pragma once

#include "libarmci/world.h"

/* Collective over `comm`, which the group then owns. */
ARMCI_Group lam_armci_group_create(MPI_Comm comm);
void lam_armci_group_destroy(ARMCI_Group *group);

/* Collective over the listed procs alone. The group takes over the list. */
ARMCI_Group lam_armci_group_of_procs(int size, int *procs);

void lam_armci_check_group(const char *call, const ARMCI_Group *group);

/* Returns the communicator of a group, of which the caller must be a member. */
MPI_Comm lam_armci_group_comm(const char *call, const ARMCI_Group *group);

/* Returns the rank of `proc`, which must be a member. */
int lam_armci_group_rank_of(const char *call, const ARMCI_Group *group, int proc);
