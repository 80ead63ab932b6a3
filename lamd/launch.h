/* Starting a crew's ranks. Each function reports its own failure to the job's home. */
#pragma once

#include "lamd/crew.h"

/* Makes the job page and places the ranks. */
int lam_launch_prepare(struct lam_crew *crew);

/* Starts the next `count` ranks, or stops at one whose recipe waits for the loader. */
int lam_launch_ranks(struct lam_crew *crew, int count);

/* After a lone node has got an address: ranks that do not listen yet will do so there. */
void lam_launch_readdress(void);
