/* Renumbers threads in glibc's data.
 *
 * Memory is searched for a thread's id amid the other values that a held lock has. What is found is
 * changed only with proof that it is a lock: it has the mark (liblam/image/marks.h), is on its
 * thread's list of robust mutexes, or is part of the dynamic loader. The same search comes before
 * the image is written, and anything without proof puts that off. */
#include "liblam/image/save/owners.h"

#include "liblam/image/marks.h"
#include "liblam/image/save/pages.h"
#include "liblam/image/save/thread.h"
#include "liblam/util/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum verdict { NO_LOCK, UNPROVEN, PROVEN };

/* The low bits of a read-write lock's count of readers, while a writer has it. */
enum { WRITE_LOCKED = 3, FUTEX_USED = 2, MOST_THREADS = 1 << 16 };

enum { BELOW_CEILING = (1 << 19) - 1 }; /* The bits of a mutex that say if it is locked. */

enum { LOCK_PI2 = 13 }; /* Older headers lack it. */

static uint32_t id_offset;
static struct lam_image_range loaders_data;
static pid_t lowest_id, highest_id;

void lam_owners_init(void)
{
    /* glibc tells debuggers the field's bits, its count and its offset. */
    const uint32_t *field = dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");
    id_offset = field ? field[2] : 0;
    void *data = dlsym(RTLD_DEFAULT, "_rtld_global");
    const ElfW(Sym) *symbol = NULL;
    if (data && dladdr1(data, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        loaders_data = (struct lam_image_range){data, symbol->st_size};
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

static enum verdict judge_mark(const void *lock, uint64_t mark)
{
    if (mark)
        return mark == LAM_LOCK_MARK ? PROVEN : NO_LOCK;
    return (uintptr_t)lock - (uintptr_t)loaders_data.start < loaders_data.bytes ? PROVEN : UNPROVEN;
}

static bool looks_held(const struct __pthread_mutex_s *mutex)
{
    bool inherits = mutex->__kind & LAM_MUTEX_INHERITS_PRIORITY;
    int state = mutex->__lock & (mutex->__kind & LAM_MUTEX_HAS_CEILING ? BELOW_CEILING : ~0);
    return mutex->__nusers - 1 < MOST_THREADS &&
           (inherits ? (state & FUTEX_TID_MASK) == mutex->__owner : state == 1 || state == 2) &&
           ((mutex->__kind & LAM_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE
                ? mutex->__count - 1 < MOST_THREADS
                : mutex->__count <= 1);
}

static enum verdict judge_mutex(const struct lam_thread *owner,
                                const struct __pthread_mutex_s *mutex)
{
    int kind = mutex->__kind;
    if ((kind & ~LAM_MUTEX_ALL_BITS) || !lam_mutex_heeds_owner(kind) || mutex->__spins ||
        !mutex->__lock)
        return NO_LOCK;
    if (kind & LAM_MUTEX_ROBUST)
        return is_on_robust_list(owner, mutex) ? PROVEN : NO_LOCK;
    enum verdict verdict =
        mutex->__list.__next ? NO_LOCK : judge_mark(mutex, (uintptr_t)mutex->__list.__prev);
    return verdict == UNPROVEN && !looks_held(mutex) ? NO_LOCK : verdict;
}

static enum verdict judge_rwlock(const struct __pthread_rwlock_arch_t *lock)
{
    bool is_held = (lock->__readers & WRITE_LOCKED) == WRITE_LOCKED &&
                   lock->__readers >> 3 < MOST_THREADS && lock->__writers < MOST_THREADS &&
                   (lock->__wrphase_futex & ~FUTEX_USED) == 1 &&
                   (lock->__writers_futex & ~FUTEX_USED) == 1 && !lock->__pad3 && !lock->__pad4 &&
                   (unsigned)lock->__shared <= 1 &&
                   lock->__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
    return is_held ? judge_mark(lock, lock->__pad2) : NO_LOCK;
}

static bool is_writable(const struct lam_image_region *region)
{
    return (~region->protection & (PROT_READ | PROT_WRITE)) == 0;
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

/* Is the word the owner of a mutex, the writer of a read-write lock, or the state of a mutex that
 * the kernel reads? */
static enum verdict judge_word(const struct lam_survey *survey,
                               const struct lam_image_region *region,
                               const struct lam_thread *owner, int *word)
{
    const struct __pthread_mutex_s *owned = LAM_CONTAINER(word, struct __pthread_mutex_s, __owner),
                                   *locked = LAM_CONTAINER(word, struct __pthread_mutex_s, __lock);
    const struct __pthread_rwlock_arch_t *written =
        LAM_CONTAINER(word, struct __pthread_rwlock_arch_t, __cur_writer);
    enum verdict verdict = NO_LOCK;
    if (*word == owner->saved_id && can_hold(survey, region, owned, sizeof *owned))
        verdict = judge_mutex(owner, owned);
    if (!verdict && *word == owner->saved_id && can_hold(survey, region, written, sizeof *written))
        verdict = judge_rwlock(written);
    if (!verdict && can_hold(survey, region, locked, sizeof *locked) &&
        (locked->__kind & (LAM_MUTEX_ROBUST | LAM_MUTEX_INHERITS_PRIORITY)) &&
        (!locked->__owner || locked->__owner == owner->saved_id))
        verdict = judge_mutex(owner, locked);
    return verdict;
}

/* An image may lack shared memory, and a restored process has yet to get that back. */
static bool is_shared(const struct lam_image_region *region)
{
    return region->kind == LAM_REGION_LEFT || (region->flags & LAM_REGION_SHARED);
}

/* Passes over most pages as fast as memory can be read. */
static bool may_have_an_id(uint64_t address)
{
    typedef int four_words __attribute__((vector_size(4 * sizeof(int)), may_alias));
    const four_words *page = (const four_words *)address;
    four_words found = {0};
    for (size_t i = 0; i < LAM_IMAGE_PAGE / sizeof *page; i++) {
        four_words ids = page[i] & FUTEX_TID_MASK;
        found |= (ids >= lowest_id) & (ids <= highest_id);
    }
    return found[0] | found[2];
}

static int search_page(struct lam_survey *survey, const struct lam_image_region *region,
                       uint64_t address)
{
    if (!may_have_an_id(address))
        return 0;
    /* In each kind of lock, the id is at a multiple of 8. */
    for (int *word = (int *)address; word < (int *)(address + LAM_IMAGE_PAGE); word += 2) {
        pid_t id = *word & FUTEX_TID_MASK;
        const struct lam_thread *owner =
            id >= lowest_id && id <= highest_id ? lam_thread_saved_as(id) : NULL;
        enum verdict verdict = owner ? judge_word(survey, region, owner, word) : NO_LOCK;
        if (verdict == PROVEN && !survey->is_only_check)
            *word = (*word & ~FUTEX_TID_MASK) | owner->id;
        if (verdict && survey->is_only_check && (verdict == UNPROVEN || is_shared(region))) {
            lam_error_set(survey->error,
                          verdict == PROVEN
                              ? "thread %d holds a lock in shared memory, at %p"
                              : "thread %d may hold a lock at %p, which cannot be told from data",
                          id, (void *)word);
            return LAM_IMAGE_BUSY;
        }
    }
    return 0;
}

static int search_memory(struct lam_survey *survey)
{
    lowest_id = highest_id = lam_threads.first->saved_id;
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        lowest_id = LAM_MIN(lowest_id, thread->saved_id);
        highest_id = LAM_MAX(highest_id, thread->saved_id);
    }
    int rc = 0;
    for (uint64_t i = 0; rc == 0 && i < survey->header.region_count; i++) {
        const struct lam_image_region *region = &survey->regions[i];
        if (is_shared(region))
            survey->pages[i] = survey->is_only_check ? LAM_PAGES_RESIDENT : LAM_PAGES_NONE;
        else if (survey->pages[i] != LAM_PAGES_NONE)
            survey->pages[i] = LAM_PAGES_OWN;
        if (is_writable(region))
            rc = lam_pages_visit(survey, i, search_page);
    }
    return rc;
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

int lam_owners_check(struct lam_survey *survey)
{
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        if (awaited_mutex(thread)) {
            lam_error_set(survey->error, "thread %d is waiting for %s", thread->id,
                          awaited_mutex(thread));
            return LAM_IMAGE_BUSY;
        }
    return search_memory(survey);
}

static int renumber_locks(struct lam_survey *survey)
{
    return lam_survey_memory(survey) < 0 ? -1 : search_memory(survey);
}

int lam_owners_renumber(struct lam_error *error)
{
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        pid_t *id =
            id_offset ? (pid_t *)(thread->registers.fs_base + id_offset) : thread->exit_word;
        if (id && *id == thread->saved_id)
            *id = thread->id;
    }
    return lam_survey_run(renumber_locks, &(struct lam_image_request){0}, error);
}
