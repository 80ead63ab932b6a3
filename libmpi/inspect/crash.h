/* Lets the daemon read a rank's stack before a crash ends it. */
#ifndef LAM_INSPECT_CRASH_H
#define LAM_INSPECT_CRASH_H

/* Catches the fatal signals that the program has left at their defaults. */
void lam_crash_catch(void);

#endif
