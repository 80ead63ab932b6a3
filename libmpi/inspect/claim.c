/* Makes, moves and reports claims. */
#include "libmpi/inspect/claim.h"

#include "liblam/protocol/note.h"
#include "liblam/util/array.h"
#include "libmpi/core/call.h"
#include "libmpi/inspect/signature.h"
#include "libmpi/inspect/site.h"
#include "libmpi/p2p/wait.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct exchange {
    struct lam_transfer transfer;
    lam_claim_judge *judge; /* NULL in a send. */
    struct lam_claim ours, theirs;
};

struct lam_claim lam_claim_make(const struct lam_type *type, int64_t bytes,
                                const struct lam_comm *comm)
{
    struct lam_claim claim = {.bytes = bytes};
    lam_site_describe(&claim.site, lam_call->name, lam_site_caller(lam_call));
    snprintf(claim.comm, sizeof claim.comm, "%.31s", lam_comm_label(comm));
    if (!type || bytes < 0)
        return claim;
    claim.signature = lam_signature_hash(type, bytes);
    const struct lam_type *shown = type->name[0] || !type->uniform ? type : type->uniform;
    if (shown->name[0] && shown->size > 0 && bytes % shown->size == 0)
        snprintf(claim.data, sizeof claim.data, "%jd %.31s", (intmax_t)(bytes / shown->size),
                 shown->name);
    else
        snprintf(claim.data, sizeof claim.data, "%jd bytes of %.24s", (intmax_t)bytes,
                 shown->name[0] ? shown->name : "a derived type");
    return claim;
}

static void conclude(struct lam_transfer *transfer)
{
    struct exchange *exchange = LAM_CONTAINER(transfer, struct exchange, transfer);
    if (exchange->judge && transfer->outcome == LAM_SUCCEEDED)
        exchange->judge(&exchange->theirs, &exchange->ours);
    free(exchange);
}

static void follow(struct lam_transfer *transfer)
{
    if (lam_transfer_done(transfer))
        conclude(transfer);
    else
        transfer->on_done = conclude;
}

void lam_claim_send(const struct lam_claim *claim, struct lam_route to, const struct lam_comm *comm)
{
    struct exchange *exchange = lam_allocate(1, sizeof *exchange);
    exchange->ours = *claim;
    lam_p2p_send(&exchange->transfer, lam_buffer_of_bytes(&exchange->ours, sizeof *claim), to, comm,
                 LAM_LANE_CHECK, 0);
    follow(&exchange->transfer);
}

void lam_claim_receive(const struct lam_claim *ours, const struct lam_envelope *wanted, int process,
                       lam_claim_judge *judge, bool wait)
{
    struct exchange *exchange = lam_allocate(1, sizeof *exchange);
    exchange->ours = *ours;
    exchange->judge = judge;
    exchange->transfer.envelope = *wanted;
    exchange->transfer.data = (struct lam_data){&exchange->theirs, sizeof *ours, NULL};
    lam_rpi_receive(&exchange->transfer, process);
    if (wait)
        lam_wait_for(&exchange->transfer, NULL);
    follow(&exchange->transfer);
}

static bool is_new(uint64_t key)
{
    static uint64_t *keys;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (keys[i] == key)
            return false;
    *LAM_ARRAY_APPEND(keys, count) = key;
    return true;
}

void lam_finding_report(const struct lam_site *first, const struct lam_site *second,
                        const char *format, ...)
{
    uint64_t key = lam_context_mix((uintptr_t)format, first->offset);
    if (!is_new(lam_context_mix(key, second ? second->offset : 0)))
        return;
    struct lam_error text;
    va_list values;
    va_start(values, format);
    lam_error_vset(&text, format, values);
    va_end(values);
    struct lam_wire note = {0};
    lam_wire_put_number(&note, LAM_NOTE_FINDING);
    lam_wire_put_text(&note, format);
    lam_wire_put_text(&note, text.text);
    lam_wire_put_raw(&note, first, sizeof *first);
    if (second)
        lam_wire_put_raw(&note, second, sizeof *second);
    lam_runtime_note(&note);
}
