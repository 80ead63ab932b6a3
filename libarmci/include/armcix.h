/* Extensions to ARMCI: more ways to make groups, and sets of mutexes that a library can own. */
#ifndef LAM_ARMCIX_H
#define LAM_ARMCIX_H

#include "armci.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* As MPI_Comm_split and MPI_Comm_dup. */
int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *group);
int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *group);

/* As the mutexes of armci.h, but collective over a group. `proc` is not a rank in that group. */
typedef struct armcix_mutex_hdl_s *armcix_mutex_hdl_t;
armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group);
int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set);
void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc); /* 0: taken. 1: busy. */
void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);

/* Serves other processes' transfers now, rather than when the library next looks. */
void ARMCIX_Progress(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
