/* The gate, and the journal of a rank or of one of its children. */
#include "liblam/image/preload/passage.h"

#include "liblam/protocol/checkpoint.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 20 }; /* Enough to rename the deepest tree that a path can name. */

struct lam_gate lam_gate;

static bool has_started;

static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

static void open_journal(void)
{
    struct lam_journal *journal = &lam_gate.journal;
    const char *store = getenv(LAM_ENV_CHECKPOINTS), *preloads = getenv("LD_PRELOAD");
    if (!store || lam_journal_open(journal, store) < 0 || !journal->terms.epoch)
        return;
    if (journal->terms.version != LAM_JOURNAL_VERSION)
        lam_journal_spoil(journal,
                          "a child of the job has the preloaded library of another release");
    else if (preloads && strstr(preloads, "/vgpreload_")) /* lam_plain_run_apart() would end it. */
        lam_journal_spoil(journal, "the journal cannot follow a process under valgrind");
    else
        return;
    journal->terms.epoch = 0;
}

static void pass(void)
{
    for (;;) {
        lam_gate.inside++;
        int closed_in = lam_gate.closed_in;
        if (!closed_in || closed_in != getpid())
            return;
        lam_gate.inside--;
        syscall(SYS_futex, &lam_gate.closed_in, FUTEX_WAIT, closed_in, NULL, NULL, 0);
    }
}

void lam_passage_begin(struct lam_passage *passage)
{
    passage->journal = NULL;
    /* Before the C library has set `environ`, the caller is a sanitizer whose own stand-ins for
     * that library do not work yet. */
    if (!has_started && !environ)
        return;
    if (is_inside || (lam_gate.closed_in && pthread_equal(lam_gate.keeper, pthread_self())))
        return;
    int saved_errno = errno;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &passage->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &passage->cancellation);
    is_inside = true;
    pass();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_journal);
    passage->journal = &lam_gate.journal;
    errno = saved_errno;
}

void lam_passage_end(struct lam_passage *passage)
{
    if (!passage->journal)
        return;
    lam_gate.inside--;
    is_inside = false;
    pthread_sigmask(SIG_SETMASK, &passage->signals, NULL);
    pthread_setcancelstate(passage->cancellation, NULL);
}

/* The program may clear its environment. Another library's constructor may call us before this. */
__attribute__((constructor)) static void start(void)
{
    has_started = true;
    struct lam_passage passage;
    lam_passage_begin(&passage);
    lam_passage_end(&passage);
}

/* What a call is about to do: to one name, or in a rename to two. */
struct intent {
    const struct lam_journal *journal;
    int from_directory, directory;
    const char *from, *path;
    unsigned changes;
};

static void enter(const struct intent *intent)
{
    if (intent->from)
        lam_journal_note_rename(intent->journal, intent->from_directory, intent->from,
                                intent->directory, intent->path,
                                intent->changes & LAM_CHANGE_MOVES);
    else
        lam_journal_note(intent->journal, intent->directory, intent->path, intent->changes);
    if (intent->from || (intent->changes & (LAM_CHANGE_WRITES | LAM_CHANGE_FILLS)))
        lam_unsynced_add(&lam_gate.unsynced, intent->journal, intent->directory, intent->path);
}

/* Calls work(intent) on the stack that ends at `top`. */
__attribute__((visibility("hidden"))) void
lam_call_on_stack(const struct intent *intent, void (*work)(const struct intent *), char *top);
__asm__(".pushsection .text\n"
        ".globl lam_call_on_stack\n"
        ".hidden lam_call_on_stack\n"
        "lam_call_on_stack:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    ret\n"
        ".popsection");

/* An entry takes some 20 KiB of stack, which a signal handler or a coroutine may not have. */
static void enter_on_own_stack(const struct intent *intent)
{
    static char *_Atomic spare;
    if (!intent->journal)
        return;
    int saved_errno = errno;
    char *stack = atomic_exchange(&spare, NULL);
    if (!stack)
        stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        enter(intent);
    } else {
        lam_call_on_stack(intent, enter, stack + STACK_BYTES);
        if ((stack = atomic_exchange(&spare, stack)))
            munmap(stack, STACK_BYTES);
    }
    errno = saved_errno;
}

void lam_passage_note(const struct lam_passage *passage, int directory, const char *path,
                      unsigned changes)
{
    enter_on_own_stack(&(struct intent){passage->journal, .directory = directory, .path = path,
                                        .changes = changes});
}

void lam_passage_note_rename(const struct lam_passage *passage, int from_directory,
                             const char *from, int to_directory, const char *to, bool swaps)
{
    enter_on_own_stack(&(struct intent){passage->journal, from_directory, to_directory, from, to,
                                        swaps ? LAM_CHANGE_MOVES : 0});
}
