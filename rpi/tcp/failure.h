/* What the tcp module does when a system call fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Ends the job, and says that the module cannot do `what` because of errno. */
_Noreturn void lam_tcp_give_up(const char *what);

/* Judges errno after a call on a socket. Returns true if the call is worth repeating, and false if
 * the connection has failed. If the fault lies in this process, it gives up.
 *
 * The kernel may be short of memory for some seconds. `short_since_us` keeps when that began, and
 * the caller zeroes it when a call succeeds. */
bool lam_tcp_may_retry(const char *what, int64_t *short_since_us);
