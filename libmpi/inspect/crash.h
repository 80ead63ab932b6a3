/* Lets the daemon read a rank's stack before a crash ends it. */
#pragma once

/* Catches the fatal signals that the program has left at their defaults. */
void lam_crash_catch(void);
