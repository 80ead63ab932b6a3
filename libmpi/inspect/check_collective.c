/* Checks collectives: rank 0 sends its claim to the others, which compare it with their own. */
#include "libmpi/coll/collective.h"
#include "libmpi/inspect/check.h"
#include "libmpi/inspect/claim.h"
#include "libmpi/inspect/signature.h"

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

static void judge(const struct lam_claim *first, const struct lam_claim *ours)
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

void lam_check_collective(const struct lam_collective *call, int tag, bool blocking)
{
    const struct lam_comm *comm = call->comm;
    if (!comm->coll->one_job)
        return;
    const struct lam_buffer *block = agreed_block(call);
    struct lam_claim claim =
        lam_claim_make(block ? block->type : NULL, block ? lam_buffer_bytes(*block) : -1, comm);
    claim.kind = (int32_t)call->kind;
    claim.root = call->root;
    if (call->op)
        snprintf(claim.op, sizeof claim.op, "%s",
                 call->op->code == LAM_OP_USER ? "a user's operation" : call->op->name);
    struct lam_envelope wanted = {0};
    int first = lam_p2p_want(&wanted, (struct lam_route){0, tag}, comm, LAM_LANE_CHECK);
    if (comm->rank != 0)
        lam_claim_receive(&claim, &wanted, first, judge, blocking);
    for (int rank = 1; comm->rank == 0 && rank < comm->size; rank++)
        lam_claim_send(&claim, (struct lam_route){rank, tag}, comm);
}
