/* Ending the job from within the library. */
#pragma once

/* Flushes the program's streams and ends the job, with `code` as its status where that fits. */
_Noreturn void lam_abort_job(int code, const char *reason);
