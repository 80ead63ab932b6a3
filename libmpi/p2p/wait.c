/* Joins the engine's waiting loop to the description that mpitask shows. */
#include "libmpi/p2p/wait.h"

#include "rpi/engine/failure.h"

#include <stdlib.h>

void lam_wait_explained(bool (*ready)(void *subject), void *subject, const struct lam_about *about,
                        void (*explain)(void *subject, struct lam_needs *needs))
{
    lam_wait_in(&lam_engine,
                &(struct lam_wait){ready, subject, .about = about, .explain = explain});
}

void lam_wait_until(bool (*ready)(void *subject), void *subject, const struct lam_about *about)
{
    lam_wait_explained(ready, subject, about, NULL);
}

void lam_work_aside(void (*work)(void *subject), void *subject, const struct lam_about *about)
{
    lam_rpi_work_aside(
        &lam_engine, work,
        &(struct lam_wait){.subject = subject, .describe = lam_wait_describe, .about = about});
}

static bool is_done(void *transfer)
{
    return lam_transfer_done(transfer);
}

static void explain_transfer(void *transfer, struct lam_needs *needs)
{
    lam_needs_add_transfer(needs, transfer);
}

void lam_wait_for_pending(struct lam_engine *engine, struct lam_transfer *transfer,
                          const struct lam_about *about)
{
    lam_wait_in(engine,
                &(struct lam_wait){is_done, transfer, .about = about, .explain = explain_transfer});
}

struct wildcard {
    struct lam_transfer *receive;
    const struct lam_comm *comm;
};

static bool is_done_or_interrupted(void *subject)
{
    const struct wildcard *wildcard = subject;
    return lam_transfer_done(wildcard->receive) ||
           (wildcard->comm->health.sender_failed && lam_receive_is_posted(wildcard->receive));
}

static void explain_wildcard(void *subject, struct lam_needs *needs)
{
    lam_needs_add_transfer(needs, ((const struct wildcard *)subject)->receive);
}

static __attribute__((noinline)) void wait_for_any_source(struct lam_transfer *receive,
                                                          const struct lam_about *about)
{
    struct lam_engine *engine = about->comm->engine;
    /* A message that has come already still counts. */
    if (LAM_UNLIKELY(about->comm->health.sender_failed))
        lam_rpi_progress(engine);
    lam_wait_in(engine,
                &(struct lam_wait){is_done_or_interrupted, &(struct wildcard){receive, about->comm},
                                   .about = about, .explain = explain_wildcard});
    if (LAM_LIKELY(lam_transfer_done(receive)))
        return;
    int *dead, count = lam_health_list_dead(about->comm, &dead);
    lam_receive_give_up(engine, receive, dead[count - 1]);
    free(dead);
}

void lam_wait_for_message(struct lam_transfer *transfer, const struct lam_buffer *buffer,
                          struct lam_route route, const struct lam_comm *comm)
{
    struct lam_about about = lam_about_message(*buffer, route, comm);
    if (route.rank == MPI_ANY_SOURCE)
        wait_for_any_source(transfer, &about);
    else
        lam_wait_for_pending(comm->engine, transfer, &about);
}
