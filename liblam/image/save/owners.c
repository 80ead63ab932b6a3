/* Renumbers threads in glibc's data. Only its robust locks are listed for a thread, so memory is
 * searched for a saved id, amid all the other values that a held lock must have. */
#include "liblam/image/save/owners.h"

#include "liblam/image/save/pages.h"
#include "liblam/image/save/thread.h"
#include "liblam/util/memory.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* The bits of a mutex's kind. The low ones are its type. */
enum { TYPE = 3, ROBUST = 16, INHERITS_PRIORITY = 32, SHARED = 128, ELISION = 256 | 512 };

/* The low bits of a read-write lock's count of readers, while a writer has it. */
enum { WRITE_LOCKED = 3, FUTEX_USED = 2, MOST_THREADS = 1 << 16 };

enum { LOCK_PI2 = 13 }; /* Older headers lack it. */

static uint32_t id_offset;
static pid_t lowest_id, highest_id;

void lam_owners_init(void)
{
    /* glibc tells debuggers the field's bits, its count and its offset. */
    const uint32_t *field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");
    id_offset = field ? field[2] : 0;
}

/* The kernel reads this list when a thread dies. A link's low bit marks priority inheritance. */
static bool is_on_robust_list(const struct lam_thread *owner, const struct __pthread_mutex_s *mutex)
{
    const struct robust_list_head *head = owner->robust_list;
    for (const struct robust_list *link = head ? &head->list : NULL; link;) {
        link = (const void *)((uintptr_t)link->next & ~(uintptr_t)1);
        if (link == &head->list)
            break;
        if ((const void *)link == &mutex->__list.__next)
            return true;
    }
    return false;
}

static bool is_held_mutex(const struct lam_thread *owner, const struct __pthread_mutex_s *mutex)
{
    int type = mutex->__kind & TYPE;
    if ((mutex->__kind & ~(TYPE | ROBUST | INHERITS_PRIORITY | SHARED | ELISION)) ||
        mutex->__nusers - 1 >= MOST_THREADS || mutex->__spins || mutex->__elision)
        return false;
    if (mutex->__kind & ROBUST)
        return is_on_robust_list(owner, mutex);
    if (mutex->__list.__prev || mutex->__list.__next)
        return false;
    if (mutex->__kind & INHERITS_PRIORITY)
        return (mutex->__lock & FUTEX_TID_MASK) == mutex->__owner &&
               (type == PTHREAD_MUTEX_RECURSIVE ? mutex->__count - 1 < MOST_THREADS
                                                : mutex->__count == 1);
    /* Other types never look at their owner. */
    return (mutex->__lock == 1 || mutex->__lock == 2) &&
           (type == PTHREAD_MUTEX_RECURSIVE ? mutex->__count - 1 < MOST_THREADS
                                            : type == PTHREAD_MUTEX_ERRORCHECK && !mutex->__count);
}

static bool is_held_rwlock(const struct __pthread_rwlock_arch_t *lock)
{
    return (lock->__readers & WRITE_LOCKED) == WRITE_LOCKED &&
           lock->__readers >> 3 < MOST_THREADS && lock->__writers < MOST_THREADS &&
           (lock->__wrphase_futex & ~FUTEX_USED) == 1 &&
           (lock->__writers_futex & ~FUTEX_USED) == 1 && !lock->__pad3 && !lock->__pad4 &&
           (unsigned)lock->__shared <= 1 && !lock->__pad2 &&
           lock->__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

/* While a thread waits for these, glibc has its id in a register or on the stack. */
static const char *awaited_mutex(const struct lam_thread *thread)
{
    const struct user_regs_struct *registers = &thread->registers;
    const struct robust_list_head *robust = thread->robust_list;
    if (robust && robust->list_op_pending)
        return "a robust mutex";
    if ((thread->call.unfinished ? thread->call.number : (long)registers->orig_rax) != SYS_futex)
        return NULL;
    int command = (int)registers->rsi & FUTEX_CMD_MASK;
    if (command == FUTEX_LOCK_PI || command == LOCK_PI2)
        return "a mutex with priority inheritance";
    const struct __pthread_mutex_s *mutex = (const void *)registers->rdi;
    bool is_timed_lock = command == FUTEX_WAIT_BITSET && registers->r10 &&
                         (int)registers->rdx == 2 &&
                         registers->rdi % LAM_IMAGE_PAGE <= LAM_IMAGE_PAGE - sizeof *mutex;
    return is_timed_lock && (mutex->__kind == PTHREAD_MUTEX_RECURSIVE ||
                             mutex->__kind == PTHREAD_MUTEX_ERRORCHECK)
               ? "a recursive or error-checking mutex, with a timeout"
               : NULL;
}

int lam_owners_check(struct lam_error *error)
{
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        if (awaited_mutex(thread))
            return lam_error_set(error, "thread %d is waiting for %s", thread->id,
                                 awaited_mutex(thread));
    return 0;
}

static bool is_writable(const struct lam_image_region *region)
{
    return region->kind == LAM_REGION_MEMORY &&
           (~region->protection & (PROT_READ | PROT_WRITE)) == 0;
}

/* A lock may straddle two regions, as where a program's data ends. */
static bool can_hold(const struct lam_survey *survey, const struct lam_image_region *region,
                     const void *lock, size_t bytes)
{
    const struct lam_image_region *before = region - 1, *after = region + 1;
    if ((uintptr_t)lock < region->start)
        return region > survey->regions && before->end == region->start && is_writable(before);
    return (uintptr_t)lock + bytes <= region->end ||
           (after->start == region->end && is_writable(after));
}

static void renumber_word(const struct lam_survey *survey, const struct lam_image_region *region,
                          int *word)
{
    const struct lam_thread *owner = lam_thread_saved_as(*word);
    if (!owner)
        return;
    struct __pthread_mutex_s *mutex = LAM_CONTAINER(word, struct __pthread_mutex_s, __owner);
    struct __pthread_rwlock_arch_t *rwlock =
        LAM_CONTAINER(word, struct __pthread_rwlock_arch_t, __cur_writer);
    if (can_hold(survey, region, mutex, sizeof *mutex) && is_held_mutex(owner, mutex)) {
        if (mutex->__kind & (ROBUST | INHERITS_PRIORITY))
            mutex->__lock = (mutex->__lock & ~FUTEX_TID_MASK) | owner->id;
        *word = owner->id;
    } else if (can_hold(survey, region, rwlock, sizeof *rwlock) && is_held_rwlock(rwlock)) {
        *word = owner->id;
    }
}

static int renumber_page(struct lam_survey *survey, const struct lam_image_region *region,
                         uint64_t address)
{
    /* In both kinds of lock, the owner is at a multiple of 8. */
    for (int *word = (int *)address; word < (int *)(address + LAM_IMAGE_PAGE); word += 2)
        if (*word >= lowest_id && *word <= highest_id)
            renumber_word(survey, region, word);
    return 0;
}

static int renumber_locks(struct lam_survey *survey)
{
    int rc = lam_survey_memory(survey);
    for (uint64_t i = 0; rc == 0 && i < survey->header.region_count; i++) {
        if (survey->pages[i] == LAM_PAGES_ALL)
            survey->pages[i] = LAM_PAGES_RESIDENT;
        if (is_writable(&survey->regions[i]))
            rc = lam_pages_visit(survey, i, renumber_page);
    }
    return rc;
}

int lam_owners_renumber(struct lam_error *error)
{
    lowest_id = highest_id = lam_threads.first->saved_id;
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        pid_t *id =
            id_offset ? (pid_t *)(thread->registers.fs_base + id_offset) : thread->exit_word;
        if (id && *id == thread->saved_id)
            *id = thread->id;
        lowest_id = LAM_MIN(lowest_id, thread->saved_id);
        highest_id = LAM_MAX(highest_id, thread->saved_id);
    }
    return lam_survey_run(renumber_locks, &(struct lam_image_request){0}, error);
}
