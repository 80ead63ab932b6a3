/* Checks collectives: rank 0 sends its piggyback to the others, which compare it with their own. */
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/piggyback.h"
#include "libmpi/check/signature.h"
#include "libmpi/coll/collective.h"

#include <stdio.h>

/* The block whose signature all ranks must agree on, or NULL. */
static const struct lam_buffer *agreed_block(const struct lam_collective *call)
{
    bool is_root = call->root == call->comm->rank;
    switch (call->kind) {
    case LAM_BCAST:
    case LAM_ALLGATHER:
    case LAM_ALLTOALL:
        return &call->receive.first;
    case LAM_GATHER:
        return is_root ? &call->receive.first : &call->send.first;
    case LAM_SCATTER:
        return is_root ? &call->send.first : &call->receive.first;
    case LAM_REDUCE:
    case LAM_ALLREDUCE:
    case LAM_SCAN:
    case LAM_EXSCAN:
        return &call->send.first;
    default:
        return NULL;
    }
}

static void compare(const struct lam_piggyback *first, const struct lam_piggyback *ours)
{
    const struct lam_site *a = &first->site, *b = &ours->site;
    if (first->kind != ours->kind)
        lam_finding_report(a, b,
                           "the collectives on %s differ: rank %d calls %s, but rank %d calls %s",
                           ours->comm, a->rank, a->call, b->rank, b->call);
    else if (first->root != ours->root)
        lam_finding_report(a, b, "the roots of %s on %s differ: %d on rank %d, but %d on rank %d",
                           b->call, ours->comm, first->root, a->rank, ours->root, b->rank);
    else if (strcmp(first->op, ours->op) != 0)
        lam_finding_report(a, b,
                           "the operations of %s on %s differ: %s on rank %d, but %s on rank %d",
                           b->call, ours->comm, first->op, a->rank, ours->op, b->rank);
    else if (first->bytes != ours->bytes ||
             lam_signatures_differ(first->signature, ours->signature))
        lam_finding_report(a, b, "the data of %s on %s differ: %s on rank %d, but %s on rank %d",
                           b->call, ours->comm, first->data, a->rank, ours->data, b->rank);
}

/* Blocking and nonblocking calls are numbered together, so that ranks which make them in different
 * orders are reported. */
static int piggyback_tag(const struct lam_coll_state *state, bool persistent)
{
    uint32_t number = persistent
                          ? state->calls[LAM_CALLS_PERSISTENT]
                          : state->calls[LAM_CALLS_BLOCKING] + state->calls[LAM_CALLS_NONBLOCKING];
    return (int)(number % LAM_PIGGYBACK_TAGS) +
           (persistent ? LAM_PIGGYBACK_OF_PERSISTENT : LAM_PIGGYBACK_OF_COLLECTIVE);
}

/* A blocking call waits here for rank 0. */
static void check_collective(const struct lam_collective *call, struct lam_coll_form form)
{
    const struct lam_comm *comm = call->comm;
    /* Another job may not be checked. */
    if (comm->local || !comm->coll->one_job)
        return;
    const struct lam_buffer *block = agreed_block(call);
    struct lam_piggyback piggyback =
        lam_piggyback_make(block ? block->type : NULL, block ? lam_buffer_bytes(*block) : -1, comm);
    piggyback.kind = (int32_t)call->kind;
    piggyback.root = call->root;
    if (call->op)
        snprintf(piggyback.op, sizeof piggyback.op, "%s",
                 call->op->code == LAM_OP_USER ? "a user's operation" : call->op->name);
    int tag = piggyback_tag(comm->coll, form.persistent);
    if (comm->rank == 0) {
        for (int rank = 1; rank < comm->size; rank++)
            lam_piggyback_send(&piggyback, (struct lam_route){rank, tag}, comm);
        return;
    }
    struct lam_envelope wanted = {0};
    int first = lam_p2p_want(&wanted, (struct lam_route){0, tag}, comm, LAM_LANE_CHECK);
    bool blocking = !form.request;
    lam_piggyback_receive(&piggyback, &wanted, first, compare, blocking);
}

struct lam_observer lam_collective_checker = {.collective = check_collective};
