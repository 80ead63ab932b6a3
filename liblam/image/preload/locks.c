/* Stands in front of the C library's ways to take a lock, and marks the lock. See marks.h. */
#include "liblam/image/marks.h"

#include <dlfcn.h>
#include <threads.h>

/* Before that, dlsym() allocates, and an allocator may lock. */
#if __GLIBC_PREREQ(2, 34)

static void mark_mutex(void *lock)
{
    struct __pthread_mutex_s *mutex = lock;
    if (lam_mutex_heeds_owner(mutex->__kind) && !(mutex->__kind & LAM_MUTEX_ROBUST) &&
        !mutex->__list.__prev)
        mutex->__list.__prev = (void *)LAM_LOCK_MARK;
}

static void mark_rwlock(pthread_rwlock_t *lock)
{
    if (!lock->__data.__pad2)
        lock->__data.__pad2 = LAM_LOCK_MARK;
}

/* Another library's constructor may lock before ours has run. Later on, dlsym() could deadlock. */
#define STAND_IN(name, mark, parameters, ...)                  \
    static __typeof__(name) *next_##name;                      \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        next_##name = dlsym(RTLD_NEXT, #name);                 \
    }                                                          \
    __attribute__((visibility("default"))) int name parameters \
    {                                                          \
        if (!next_##name)                                      \
            find_##name();                                     \
        mark(lock);                                            \
        return next_##name(__VA_ARGS__);                       \
    }

#define UNTIMED(name, type, mark) STAND_IN(name, mark, (type * lock), lock)
#define TIMED(name, type, mark) \
    STAND_IN(name, mark, (type * lock, const struct timespec *end), lock, end)
#define CLOCKED(name, type, mark)                                                                 \
    STAND_IN(name, mark, (type * lock, clockid_t clock, const struct timespec *end), lock, clock, \
             end)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
UNTIMED(pthread_mutex_lock, pthread_mutex_t, mark_mutex)
UNTIMED(pthread_mutex_trylock, pthread_mutex_t, mark_mutex)
TIMED(pthread_mutex_timedlock, pthread_mutex_t, mark_mutex)
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t, mark_mutex)
UNTIMED(mtx_lock, mtx_t, mark_mutex)
UNTIMED(mtx_trylock, mtx_t, mark_mutex)
TIMED(mtx_timedlock, mtx_t, mark_mutex)
UNTIMED(pthread_rwlock_wrlock, pthread_rwlock_t, mark_rwlock)
UNTIMED(pthread_rwlock_trywrlock, pthread_rwlock_t, mark_rwlock)
TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, mark_rwlock)
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, mark_rwlock)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
