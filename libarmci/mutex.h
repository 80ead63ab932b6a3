/* Mutexes. */
#ifndef LAM_ARMCI_MUTEX_H
#define LAM_ARMCI_MUTEX_H

/* Destroys the set that ARMCI_Create_mutexes made, if the program has not. Collective. */
void lam_armci_mutexes_finish(void);

#endif
