/* glibc keeps a thread's id in its descriptor, and in each lock that the thread holds. A restored
 * thread has a new id, so it could be neither signalled nor allowed to unlock. */
#pragma once

#include "liblam/util/error.h"

/* Learns where the descriptor has the id. It takes the dynamic loader's lock. */
void lam_owners_init(void);

/* Fails if a stopped thread has its id where it cannot be found. */
int lam_owners_check(struct lam_error *error);

/* Gives the descriptors and the held locks their threads' new ids. */
int lam_owners_renumber(struct lam_error *error);
