/* Tells a passing failure from a broken connection, and both from a fault in this process. */
#include "rpi/tcp/failure.h"

#include "liblam/util/descriptors.h"
#include "rpi/transport/transport.h"

#include <errno.h>

enum { SHORTAGE_US = 5000000 };

_Noreturn void lam_tcp_give_up(const char *what)
{
    struct lam_error error;
    lam_error_errno(&error, "the tcp RPI cannot %s", what);
    if (errno == EMFILE)
        lam_error_append(&error, ". Each peer needs one, so raise the hard limit (ulimit -Hn)");
    if (errno == EFAULT)
        lam_error_append(&error, ". Check the address, count and datatype of the message's buffer");
    lam_descriptors_explain(&error);
    lam_runtime_abort(1, error.text);
}

bool lam_tcp_may_retry(const char *what, int64_t *short_since_us)
{
    switch (errno) {
    case EAGAIN:
    case EINTR:
        return true;
    case ENOBUFS:
    case ENOMEM:
        if (*short_since_us == 0)
            *short_since_us = lam_clock_us();
        if (lam_clock_us() - *short_since_us > SHORTAGE_US)
            lam_tcp_give_up(what);
        return true;
    case EFAULT:
    case EBADF:
    case ENOTSOCK:
    case EINVAL:
        lam_tcp_give_up(what);
    default:
        return false;
    }
}
