/* Closes and opens the gate, and moves the process on to the journal's next epoch. */
#include "liblam/image/save/gate.h"

#include "liblam/image/image.h"
#include "liblam/image/journal/gate.h"
#include "liblam/image/plain.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_NS = 100000 };

static struct lam_gate unguarded, *gate = &unguarded;

void lam_gate_init(void)
{
    struct lam_gate *preloaded = dlsym(RTLD_DEFAULT, LAM_GATE_SYMBOL);
    if (preloaded)
        gate = preloaded;
    dlerror(); /* The program must not find our failure there. */
}

void lam_gate_close(void)
{
    gate->keeper = pthread_self();
    /* Pairs with pass(), which counts itself and then looks here: one sees the other. */
    gate->closed_in = getpid();
    while (gate->inside > 0)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

void lam_gate_open(void)
{
    if (gate == &unguarded && gate->journal.terms.epoch)
        lam_journal_spoil(&gate->journal, "a rank runs without " LAM_IMAGE_PRELOAD
                                          " in LD_PRELOAD, so its changes to files are unknown");
    gate->closed_in = 0;
    syscall(SYS_futex, &gate->closed_in, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void lam_gate_watch(int descriptor, off_t length)
{
    if (descriptor < LAM_WATCHED_DESCRIPTORS)
        gate->lengths_at_cut[descriptor] = length;
}

int lam_gate_sync_files(struct lam_error *error)
{
    return lam_unsynced_flush(&gate->unsynced, error);
}

const struct lam_journal *lam_gate_journal(void)
{
    return &gate->journal;
}

int lam_image_follow_journal(const char *store, struct lam_error *error)
{
    if (lam_journal_open(&gate->journal, store) < 0)
        return lam_plain_errno(error, "cannot read the journal in %s", store);
    return 0;
}
