/* Selects and starts the modules, and polls them. */
#include "rpi/engine/engine.h"

#include "liblam/util/system.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/loaded.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/match.h"

#include <stdio.h>
#include <unistd.h>

/* A poll of the sockets is a system call, which takes as long as a message in shared memory. */
enum { BRISK_TURNS_PER_FAR_POLL = 16 };

struct lam_modules lam_modules;
const struct lam_identity *lam_self;

/* Transfers that are done, and whose `on_done` has yet to run. */
static struct lam_transfers finished;
static int calls_running; /* An `on_done` may give up the lock, for a callback of the program's. */

static long verbose;
static const char *path;
static const struct lam_ssi_param params[] = {
    {.name = "verbose",
     .value = &verbose,
     .min = -1,
     .max = 1000,
     .help = "Above 0, each rank says which RPI it has selected"},
    {.name = "path",
     .text = &path,
     .initial_text = "",
     .help = "Directories, with colons between them, that hold modules named rpi_NAME.so"},
    {0},
};
static const struct lam_ssi_module base = {
    .kind = LAM_SSI_RPI, .params = params, .open = lam_loaded_open};
LAM_SSI_REGISTER(base);

static void set_name(char name[8], const char *text)
{
    snprintf(name, 8, "%.7s", text);
}

static bool serves(const struct lam_rpi_ops *ops, enum lam_rpi_use use)
{
    if (ops->shared)
        return use == LAM_FOR_THIS_NODE;
    return use == LAM_FOR_OTHER_NODES || (use == LAM_FOR_OTHER_JOBS && !ops->shared_memory);
}

const struct lam_ssi_module *lam_rpi_best(enum lam_rpi_use use, struct lam_error *error)
{
    const struct lam_ssi_module *ranked[8];
    size_t count = lam_ssi_rank(LAM_SSI_RPI, lam_self, ranked, LAM_LENGTH(ranked), error);
    for (size_t i = 0; i < count; i++)
        if (serves(ranked[i]->ops, use))
            return ranked[i];
    lam_error_set(error, "no RPI reaches other %s", use == LAM_FOR_OTHER_JOBS ? "jobs" : "nodes");
    return NULL;
}

static int start_module(const struct lam_ssi_module *module, enum lam_reach reach,
                        struct lam_error *error)
{
    const struct lam_rpi_ops **slot = reach == LAM_NEAR ? &lam_modules.near : &lam_modules.far;
    *slot = module->ops; /* A loaded module's start() finds itself there. */
    int rc = (*slot)->start(lam_self, error);
    if (rc < 0) {
        *slot = NULL;
        lam_error_prefix(error, "the %s RPI", module->name);
        return rc;
    }
    set_name(lam_self->record->traffic[reach].name, module->name);
    return 0;
}

static int start_far_for(enum lam_rpi_use use, struct lam_error *error)
{
    const struct lam_ssi_module *module = lam_rpi_best(use, error);
    return module ? start_module(module, LAM_FAR, error) : -1;
}

int lam_rpi_start_far(struct lam_error *error)
{
    return lam_modules.far ? 0 : start_far_for(LAM_FOR_OTHER_JOBS, error);
}

/* Returns the module that is selected in the end: where the node has no shared memory, one that
 * needs none, unless the user has asked for another. */
static const struct lam_ssi_module *start_near(const struct lam_ssi_module *selected,
                                               struct lam_error *error)
{
    const struct lam_rpi_ops *ops = selected->ops;
    const struct lam_ssi_module *near = ops->shared ? selected : NULL;
    if (ops->shared_memory && *ops->shared_memory)
        near = lam_rpi_best(LAM_FOR_THIS_NODE, error);
    int rc = near && lam_self->local_size > 1 ? start_module(near, LAM_NEAR, error) : 0;
    if (rc != LAM_NO_SHARED_MEMORY || lam_ssi_is_requested(near))
        return rc == 0 ? selected : NULL;
    if (verbose > 0)
        fprintf(stderr, "rank %d cannot use %s\n", lam_self->name.rank, error->text);
    struct lam_error ignored;
    return lam_rpi_best(LAM_FOR_OTHER_NODES, &ignored);
}

static int start_modules(struct lam_error *error)
{
    const struct lam_ssi_module *module = lam_ssi_select(LAM_SSI_RPI, lam_self, error);
    if (!module || !(module = start_near(module, error)))
        return -1;
    set_name(lam_self->record->rpi, module->name);
    set_name(lam_self->record->traffic[LAM_SELF].name, "self");
    if (verbose > 0)
        fprintf(stderr, "rank %d selected the %s RPI\n", lam_self->name.rank, module->name);
    lam_modules.selected = module->ops;
    int within_reach = lam_modules.near ? lam_self->local_size : 1;
    return lam_self->size > within_reach ? start_far_for(LAM_FOR_OTHER_NODES, error) : 0;
}

int lam_rpi_start(const struct lam_identity *self, struct lam_error *error)
{
    lam_self = self;
    if (start_modules(error) < 0) {
        lam_self = NULL;
        return -1;
    }
    lam_peers_start();
    lam_send_start();
    lam_match_start();
    return 0;
}

void lam_transfer_finish(struct lam_transfer *transfer, enum lam_outcome outcome)
{
    transfer->outcome = outcome;
    lam_engine.news = true;
    if (transfer->on_done)
        lam_transfers_push(&finished, transfer);
}

static inline bool poll_modules(bool far_too)
{
    bool moved = lam_modules.near && lam_modules.near->poll();
    if (lam_modules.far && far_too) {
        moved |= lam_modules.far->poll();
        moved |= lam_peers_expire();
    }
    if (LAM_UNLIKELY(lam_backlog))
        moved |= lam_send_backlog();
    lam_engine.news |= moved;
    return moved;
}

static inline bool run_finished(void)
{
    if (LAM_LIKELY(!finished.first))
        return false;
    calls_running++;
    while (finished.first) {
        struct lam_transfer *transfer = lam_transfers_pop(&finished);
        transfer->on_done(transfer);
    }
    calls_running--;
    lam_engine.news = true;
    return true;
}

bool lam_rpi_poll(void)
{
    return poll_modules(true);
}

bool lam_rpi_progress(void)
{
    bool moved = poll_modules(true);
    return run_finished() || moved;
}

bool lam_rpi_progress_briskly(void)
{
    static unsigned turn;
    bool moved = poll_modules(!lam_modules.near || ++turn % BRISK_TURNS_PER_FAR_POLL == 0);
    return run_finished() || moved;
}

void lam_rpi_holding(void)
{
    /* The helper leaves the work to a thread that sleeps in a wait, so that one must wake. */
    lam_engine.news = true;
    lam_helper_expect_work();
}

bool lam_rpi_unfinished(void)
{
    return lam_backlog || lam_sends_unanswered() || lam_long_receives > 0 ||
           (lam_modules.far && lam_modules.far->holding());
}

bool lam_rpi_calls_due(void)
{
    return finished.first || calls_running > 0;
}

bool lam_rpi_backlogged(void)
{
    return lam_backlog;
}

bool lam_rpi_sent_all(void)
{
    return !lam_backlog && !lam_sends_unanswered();
}

void lam_rpi_drain(void)
{
    /* No descriptor tells of a peer's acknowledgement, so this has to look again and again. */
    for (unsigned pause_us = 20; lam_modules.far && !lam_modules.far->drained();
         pause_us = LAM_MIN(2 * pause_us, 5000)) {
        if (lam_rpi_progress())
            continue;
        lam_engine_leave(); /* The helper may have to say that a peer has died. */
        usleep(pause_us);
        lam_engine_reenter();
    }
}

int64_t lam_clock_us(void)
{
    return lam_clock_ns() / 1000;
}
