/* Mutexes. */
#pragma once

/* Destroys the set that ARMCI_Create_mutexes made, if the program has not. Collective. */
void lam_armci_mutexes_finish(void);
