/* `mpirun --adopt JOB`: how the library gives a singleton a daemon. It is not for users. */
#pragma once

/* Returns at once unless the command line is that one. Otherwise makes a job of the parent process,
 * sends it the session's path on standard input, watches the job, and exits. */
void lam_singleton_adopt_if_asked(int argc, char **argv);
