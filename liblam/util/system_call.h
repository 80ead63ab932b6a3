/* System calls for code that cannot use errno, or has no C library at all. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

/* LAM_SYSTEM_CALL(number, up to four arguments) returns the result, or minus the error. */
#define LAM_SYSTEM_CALL(...) LAM_SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0)
#define LAM_SYSTEM_CALL_PADDED(number, a, b, c, d, ...) \
    lam_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d))

static inline long lam_system_call(long number, long first, long second, long third, long fourth)
{
#if defined __x86_64__
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else /* The auditor then only redirects sonames, and there are no images. */
    (void)number, (void)first, (void)second, (void)third, (void)fourth;
    return -ENOSYS;
#endif
}
