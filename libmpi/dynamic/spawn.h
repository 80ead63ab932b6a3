/* Spawning. The parents' root opens a port, to which the children connect in MPI_Init. */
#pragma once

/* For MPI_Init: if this job was spawned, makes lam_comm_parent. */
int lam_parents_join(void);
