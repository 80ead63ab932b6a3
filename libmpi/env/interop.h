/* The statuses that C and Fortran exchange. */
#pragma once

/* Refuses NULL, and `ignore`, which is the MPI_STATUS_IGNORE of the status's language. */
int lam_arg_real_status(const void *status, const void *ignore, const char *name);
