/* A rank's side of mpirun --profile. It records what the rank does and what its calls need from
 * others, and mpirun works out who waited for whom (tools/mpirun/profile/causes.h). The ranks send
 * each other nothing for it. These functions need the lock, and do nothing in other jobs. */
#pragma once

/* As the library opens and closes. Closing sends mpirun all that there is since the first opening.
 */
void lam_profile_open(void);
void lam_profile_close(void);

/* Sends mpirun the profile so far, since the job is about to be ended. */
void lam_profile_send_early(void);
