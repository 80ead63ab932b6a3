/* glibc keeps a thread's id in its descriptor, and in each lock that the thread holds. A restored
 * thread has a new id, so it could be neither signalled nor allowed to unlock. */
#pragma once

#include "liblam/image/save/survey.h"

/* Learns where glibc has the ids. It takes the dynamic loader's lock. */
void lam_owners_init(void);

/* Returns LAM_IMAGE_BUSY if a stopped thread may have its id where lam_owners_renumber() would not
 * change it. It needs the survey of the memory, and spoils that for writing an image. */
int lam_owners_check(struct lam_survey *survey);

/* Gives the descriptors and the held locks their threads' new ids. */
int lam_owners_renumber(struct lam_error *error);
