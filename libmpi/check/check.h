/* mpirun --check. Ranks tell each other what their calls meant (piggyback.h), and tell mpirun where
 * that differs (finding.h). */
#pragma once

/* As the library opens, and before it closes. They do nothing without --check. The second reports
 * the requests and the messages that are left. */
void lam_check_open(void);
void lam_check_close(void);

/* This thread has initialized MPI or a session, with this level of thread support. */
void lam_check_allow_threads(int thread_level);
