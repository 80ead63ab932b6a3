/* Starting and stopping the library. MPI_Init and each MPI session open it once. */
#pragma once

#include <stdbool.h>

/* The first opening joins the job and starts the engine. Under lamd it waits for no other process.
 */
int lam_library_open(bool for_session);

/* Keeps the engine running until every rank of the job has made this call, as MPI_Finalize does. */
int lam_library_fence(void);

/* The last closing finishes this process's sends. The library can be opened again. */
void lam_library_close(void);
