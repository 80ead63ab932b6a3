/* Joins the engine's waiting loop to the description that mpitask shows. */
#include "libmpi/p2p/wait.h"

#include "libmpi/inspect/examine.h"
#include "libmpi/inspect/needs.h"
#include "rpi/base/wait.h"

void lam_wait_explained(bool (*ready)(void *subject), void *subject, const struct lam_about *about,
                        void (*explain)(void *subject, struct lam_needs *needs))
{
    lam_rpi_wait(&(struct lam_wait){.ready = ready,
                                    .subject = subject,
                                    .describe = lam_inspect_wait,
                                    .about = about,
                                    .explain = explain});
}

void lam_wait_until(bool (*ready)(void *subject), void *subject, const struct lam_about *about)
{
    lam_wait_explained(ready, subject, about, NULL);
}

void lam_work_aside(void (*work)(void *subject), void *subject, const struct lam_about *about)
{
    lam_rpi_work_aside(
        work, &(struct lam_wait){.subject = subject, .describe = lam_inspect_wait, .about = about});
}

static bool is_done(void *transfer)
{
    return lam_transfer_done(transfer);
}

static void explain_transfer(void *transfer, struct lam_needs *needs)
{
    lam_needs_add_transfer(needs, transfer);
}

void lam_wait_for_pending(struct lam_transfer *transfer, const struct lam_about *about)
{
    lam_wait_explained(is_done, transfer, about, explain_transfer);
}
