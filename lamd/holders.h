/* Holders: processes that still have a crew's output open when its ranks have ended. */
#pragma once

#include "lamd/crew.h"

/* Whether any stream has yet to be read to its end. */
bool lam_holders_exist(const struct lam_crew *crew);

/* "gzip (pid 812), sleep (pid 815)", or "" if there are none. The caller frees it. */
char *lam_holders_name(const struct lam_crew *crew);

/* Sends what is in the streams, and gives each to a process that discards the rest. Without a
 * reader, a holder would die of SIGPIPE at its next write. */
void lam_holders_abandon(struct lam_crew *crew);
