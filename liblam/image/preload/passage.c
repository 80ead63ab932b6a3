/* The gate, and the journal of a rank or of one of its children. */
#include "liblam/image/preload/passage.h"

#include "liblam/protocol/checkpoint.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct lam_gate lam_gate;

static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

static void open_journal(void)
{
    struct lam_journal *journal = &lam_gate.journal;
    const char *store = getenv(LAM_ENV_CHECKPOINTS);
    if (!store || lam_journal_open(journal, store) < 0 || !journal->terms.epoch ||
        journal->terms.version == LAM_JOURNAL_VERSION)
        return;
    lam_journal_spoil(journal, "a child of the job has the preloaded library of another release");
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
    struct lam_passage passage;
    lam_passage_begin(&passage);
    lam_passage_end(&passage);
}

void lam_passage_note(const struct lam_passage *passage, int directory, const char *path,
                      unsigned changes)
{
    int saved_errno = errno;
    if (passage->journal)
        lam_journal_note(passage->journal, directory, path, changes);
    if (passage->journal && (changes & (LAM_CHANGE_WRITES | LAM_CHANGE_FILLS)))
        lam_unsynced_add(&lam_gate.unsynced, passage->journal, directory, path);
    errno = saved_errno;
}

void lam_passage_note_rename(const struct lam_passage *passage, int from_directory,
                             const char *from, int to_directory, const char *to)
{
    int saved_errno = errno;
    if (passage->journal) {
        lam_journal_note_rename(passage->journal, from_directory, from, to_directory, to);
        lam_unsynced_add(&lam_gate.unsynced, passage->journal, to_directory, to);
    }
    errno = saved_errno;
}
