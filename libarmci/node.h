/* Which procs share memory, and the SMP domains that follow from that. */
#pragma once

#include "libarmci/world.h"

/* Fills in lam_armci.node_of and the domains. Collective over `comm`, which holds all procs. */
void lam_armci_nodes_create(const char *call, MPI_Comm comm);
void lam_armci_nodes_destroy(void);

int lam_armci_domain_of(int proc);
int lam_armci_domain_first(int domain);
