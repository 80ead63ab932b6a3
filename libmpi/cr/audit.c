/* Holds a restart's sends and receives against those of the run that took the checkpoint. */
#include "libmpi/cr/audit.h"

#include "liblam/settings/ssi.h"
#include "liblam/util/array.h"
#include "libmpi/cr/events.h"
#include "libmpi/cr/marker.h"
#include "libmpi/cr/module.h"
#include "libmpi/cr/replay.h"

#include <stdlib.h>

#define WAY_OUT " If that does no harm, use -ssi cr_verify 0"
#define SETUP_ADVICE                                                                            \
    "Send and receive the messages that set the program up before MPIX_Checkpoint_restore, or " \
    "only in a fresh start." WAY_OUT
#define ORDER_ADVICE                                                                           \
    "A restart must make the same communicators in the same order, those that it frees again " \
    "too." WAY_OUT

long lam_cr_verify;
static const struct lam_ssi_param params[] = {
    {.name = "verify",
     .value = &lam_cr_verify,
     .initial = 1,
     .max = 1,
     .help = "Refuse a checkpoint if the restart sends a message again with other contents, or "
             "gives one to another receive than before: 1 yes, 0 no"},
    {0},
};
static const struct lam_ssi_module all_modules = {.kind = LAM_SSI_CR, .params = params};
LAM_SSI_REGISTER(all_modules);

/* What the prologues of this rank and of another have exchanged. */
static struct setup_traffic {
    struct lam_setup_count sent, announced;
    uint32_t received;
} * traffic;

static bool in_prologue;
static uint64_t restored_checksum; /* Of the memory. */
static bool has_stepped;           /* By the end of the prologue. */

static long logged_left;
static bool delivering;        /* This step began with logged messages left. */
static uint64_t *logged_comms; /* The hashes of their communicators. */
static size_t logged_comm_count;

void lam_audit_begin(void)
{
    if (!lam_cr_verify)
        return;
    if (!traffic)
        traffic = lam_allocate((size_t)lam_self->size, sizeof *traffic);
    in_prologue = true;
    restored_checksum = lam_cr_module->checksum();
    lam_cr_review_subscriptions();
}

bool lam_audit_is_in_prologue(void)
{
    return in_prologue;
}

bool lam_audit_is_on(void)
{
    return in_prologue || logged_left > 0;
}

static bool had_logged(uint64_t comm_hash)
{
    for (size_t i = logged_comm_count; i > 0; i--)
        if (logged_comms[i - 1] == comm_hash)
            return true;
    return false;
}

void lam_audit_add_logged(const struct lam_comm *comm)
{
    if (!lam_cr_verify)
        return;
    uint64_t comm_hash = lam_usage_hash_comm(comm->lineage);
    if (!had_logged(comm_hash))
        *LAM_ARRAY_APPEND(logged_comms, logged_comm_count) = comm_hash;
    logged_left++;
    delivering = true;
}

const struct lam_envelope *lam_audit_find_logged(const struct lam_envelope *wanted)
{
    const struct lam_unexpected *message =
        logged_left > 0 ? lam_rpi_probe(&lam_engine, wanted) : NULL;
    const struct lam_envelope *envelope = message ? lam_unexpected_envelope(message) : NULL;
    return envelope && lam_replay_is_logged(envelope) ? envelope : NULL;
}

static bool sets_up(uint64_t site)
{
    return in_prologue && lam_usage_was(LAM_FACT(LAM_STEPS_SAMPLED, 0)) &&
           lam_usage_was(LAM_FACT(LAM_SITE_IN_PROLOGUE, site)) &&
           !lam_usage_was(LAM_FACT(LAM_SITE_IN_STEP, site));
}

/* Whether the site kept to the same communicators, step after step. */
static bool is_steady(uint64_t site)
{
    return lam_usage_was(LAM_FACT(LAM_SITE_RECURS, site)) &&
           !lam_usage_was(LAM_FACT(LAM_SITE_ROAMS, site));
}

void lam_audit_delivery(const struct lam_sample *receive, const struct lam_envelope *message)
{
    logged_left--;
    const char *fault = NULL;
    if (sets_up(receive->site))
        fault = "belongs to the program's set-up. " SETUP_ADVICE;
    else if (is_steady(receive->site) &&
             lam_usage_was(LAM_FACT(LAM_COMM_IN_STEP, receive->comm_hash)) &&
             !lam_usage_was(LAM_FACT(LAM_SITE_USED_COMM, receive->site, receive->comm_hash)))
        fault = "had another communicator before the checkpoint. " ORDER_ADVICE;
    if (fault)
        lam_runtime_reject_checkpoint(
            lam_format("a saved message from rank %d with tag %d on the communicator %s would go "
                       "to a receive that %s",
                       message->rank, message->tag, receive->comm->lineage, fault));
}

void lam_audit_order(uint64_t earlier_comm_hash, const struct lam_sample *receive)
{
    uint64_t site = receive->site, first = earlier_comm_hash, second = receive->comm_hash;
    if (delivering && (had_logged(first) || had_logged(second)) && is_steady(site) &&
        lam_usage_was(LAM_FACT(LAM_SITE_ORDERED, site, second, first)) &&
        !lam_usage_was(LAM_FACT(LAM_SITE_ORDERED, site, first, second)))
        lam_runtime_reject_checkpoint(
            lam_format("saved messages would go to the wrong receives, because the communicator %s "
                       "has changed places with another. " ORDER_ADVICE,
                       receive->comm->lineage));
}

void lam_audit_send(const struct lam_sample *send, int process)
{
    if (!in_prologue || process >= lam_self->size ||
        lam_usage_was(LAM_FACT(LAM_SITE_IN_STEP, send->site)))
        return;
    /* A site that the sampled steps have missed may yet be part of a rare step. */
    if (sets_up(send->site) &&
        lam_usage_was(LAM_FACT(LAM_SITE_SENT_THIS, send->site, send->checksum)))
        traffic[process].sent.certain++;
    else
        traffic[process].sent.likely++;
}

void lam_audit_count_new(int process)
{
    if (in_prologue && process >= 0 && process < lam_self->size)
        traffic[process].received++;
}

static void compare_counts(int process)
{
    const struct setup_traffic *counts = &traffic[process];
    uint32_t sent = counts->announced.certain + (has_stepped ? 0 : counts->announced.likely);
    if (sent > counts->received)
        lam_runtime_reject_checkpoint(lam_format(
            "a message that rank %d has sent between MPIX_Checkpoint_restore and its first safe "
            "point would go to a receive that comes after this rank's. " SETUP_ADVICE,
            process));
}

void lam_audit_take_count(int process, struct lam_setup_count count)
{
    if (!traffic)
        return;
    traffic[process].announced = count;
    if (!in_prologue)
        compare_counts(process);
}

static void end_prologue(void)
{
    in_prologue = false;
    has_stepped = lam_cr_module->checksum() != restored_checksum;
    lam_cr_review_subscriptions();
    for (int process = 0; process < lam_self->size; process++) {
        struct lam_setup_count sent = traffic[process].sent;
        if (has_stepped)
            sent.likely = 0;
        if (process == lam_self->name.rank)
            traffic[process].announced = sent;
        else if (sent.certain > 0 || sent.likely > 0)
            lam_marker_announce(process, sent.certain, sent.likely);
        compare_counts(process);
    }
}

bool lam_audit_pass(void)
{
    if (in_prologue)
        end_prologue();
    delivering = logged_left > 0;
    return delivering;
}
