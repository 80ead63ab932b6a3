/* Makes the summary of a call. */
#include "libmpi/check/summary.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "libmpi/coll/collective.h"
#include "libmpi/core/call.h"

#include <stdio.h>
#include <stdlib.h>

struct lam_seating lam_seating_of(const struct lam_comm *comm)
{
    if (!comm->local)
        return (struct lam_seating){comm->size, comm->size, comm->rank, 0, 0};
    int count = comm->size + comm->remote->size, local = comm->remote->size;
    if (lam_group_comes_first(comm->group, comm->remote))
        return (struct lam_seating){count, comm->size, comm->rank, 0, comm->size};
    return (struct lam_seating){count, local, local + comm->rank, local, 0};
}

struct draft {
    struct lam_call_summary *summary;
    const struct lam_comm *comm;
    struct lam_seating seating;
    struct lam_edge *edges;
    size_t edge_count;
};

/* Claims */

static void claim(struct lam_claim *claim, const char *subject, const char *value, int witness)
{
    snprintf(claim->subject, sizeof claim->subject, "%s", subject);
    if (snprintf(claim->shown, sizeof claim->shown, "%s", value) >= (int)sizeof claim->shown)
        memcpy(claim->shown + sizeof claim->shown - sizeof "...", "...", sizeof "...");
    claim->hash = XXH64(value, strlen(value), 0);
    claim->witness = witness;
}

/* If each member of a group agrees with the next, they all agree. */
static int witness_among(const struct lam_group *group, const struct lam_comm *comm)
{
    int next = group->rank == MPI_UNDEFINED ? 0 : group->rank + 1;
    for (int rank = 0; rank < comm->size && group->size > 0; rank++)
        if (comm->group->processes[rank] == group->processes[next % group->size])
            return rank;
    return comm->rank;
}

static void claim_argument(struct draft *draft, int place, struct lam_agreed agreed)
{
    if (!agreed.value)
        return;
    char subject[sizeof draft->summary->claims->subject];
    snprintf(subject, sizeof subject, "values of %s", agreed.name);
    claim(&draft->summary->claims[place], subject, agreed.value,
          agreed.among ? witness_among(agreed.among, draft->comm) : LAM_WITNESS_IN_GROUP);
}

/* The places of a collective's claims. No call has both a root and a rule for MPI_IN_PLACE. */
enum { ROOT = 0, IN_PLACE = 0, OPERATION = 1, COUNTS = 2 };

static void claim_root(struct draft *draft, int root)
{
    char text[32];
    const struct lam_seating *seating = &draft->seating;
    int seat = root == MPI_ROOT ? seating->own : seating->remote + root;
    if (!draft->comm->local)
        snprintf(text, sizeof text, "%d", root);
    else if (seat < seating->second_group)
        snprintf(text, sizeof text, "%d in the first group", seat);
    else
        snprintf(text, sizeof text, "%d in the second group", seat - seating->second_group);
    claim(&draft->summary->claims[ROOT], "roots", text, LAM_WITNESS_ANYWHERE);
}

static void claim_operation(struct draft *draft, const struct lam_collective *call)
{
    const char *name = call->op->code != LAM_OP_USER ? call->op->name
                       : call->op->commutative       ? "a user's operation"
                                                     : "a user's operation that does not commute";
    claim(&draft->summary->claims[OPERATION], "operations", name,
          call->kind == LAM_REDUCE ? LAM_WITNESS_ANYWHERE : LAM_WITNESS_IN_GROUP);
}

/* The standard has all ranks or none work in place, in the calls that this is used for. */
static void claim_in_place(struct draft *draft, const struct lam_collective *call)
{
    claim(&draft->summary->claims[IN_PLACE], "values of sendbuf",
          call->in_place ? "MPI_IN_PLACE" : "a buffer", LAM_WITNESS_IN_GROUP);
}

/* Data. All edges that are sent must be added before any that is expected. */

static void add_edge(struct draft *draft, enum lam_side side, int peer, int number,
                     struct lam_amount amount)
{
    if (amount.bytes == 0)
        return;
    int own = draft->seating.own, other = draft->seating.remote + peer;
    *LAM_ARRAY_APPEND(draft->edges, draft->edge_count) =
        side == LAM_SENT ? (struct lam_edge){own, other, number, amount}
                         : (struct lam_edge){other, own, number, amount};
    draft->summary->edge_counts[side]++;
}

static struct lam_amount amount_of(struct lam_buffer buffer)
{
    return lam_amount_of(buffer.type, lam_buffer_bytes(buffer));
}

/* With `alike`, each peer has the first block. */
static void add_peers(struct draft *draft, enum lam_side side, struct lam_blocks blocks, bool alike)
{
    for (int peer = 0; peer < draft->comm->remote->size; peer++)
        add_edge(draft, side, peer, 0, amount_of(lam_block(blocks, alike ? 0 : peer)));
}

/* Without `blocks`, the edges are bare. */
static void add_neighbors(struct draft *draft, enum lam_side side, struct lam_neighbors neighbors,
                          const struct lam_blocks *blocks, bool alike)
{
    bool in_grid = blocks && draft->comm->topo->kind == MPI_CART;
    int *earlier = lam_allocate((size_t)draft->comm->size, sizeof *earlier);
    for (int i = 0; i < neighbors.count; i++) {
        int peer = neighbors.ranks[i];
        if (peer < 0 || peer >= draft->comm->size)
            continue;
        int number = !in_grid ? earlier[peer]++ : side == LAM_SENT ? i : i ^ 1;
        add_edge(draft, side, peer, number,
                 blocks ? amount_of(lam_block(*blocks, alike ? 0 : i))
                        : (struct lam_amount){.bytes = 1});
    }
    free(earlier);
}

static void set_each(struct draft *draft, enum lam_side side, struct lam_buffer block)
{
    draft->summary->each[side] = amount_of(block);
}

static void describe_rooted(struct draft *draft, const struct lam_collective *call)
{
    bool is_root = call->root == (call->comm->local ? MPI_ROOT : call->comm->rank);
    bool is_leaf = call->root != MPI_ROOT;
    claim_root(draft, call->root);
    if (call->kind == LAM_BCAST) {
        set_each(draft, is_root ? LAM_SENT : LAM_EXPECTED, call->receive.first);
    } else if (call->kind == LAM_GATHERV) {
        if (is_leaf)
            add_edge(draft, LAM_SENT, call->root, 0, amount_of(call->send.first));
        if (is_root)
            add_peers(draft, LAM_EXPECTED, call->receive, false);
    } else if (call->kind == LAM_SCATTERV) {
        if (is_root)
            add_peers(draft, LAM_SENT, call->send, false);
        if (is_leaf)
            add_edge(draft, LAM_EXPECTED, call->root, 0, amount_of(call->receive.first));
    } else {
        if (call->kind == LAM_SCATTER ? is_root : is_leaf)
            set_each(draft, LAM_SENT, call->send.first);
        if (call->kind == LAM_SCATTER ? is_leaf : is_root)
            set_each(draft, LAM_EXPECTED, call->receive.first);
    }
}

/* The groups of an intercommunicator may cut the same vector into different blocks. */
static void describe_reduce_scatter(struct draft *draft, const struct lam_collective *call)
{
    struct lam_buffer data = call->send.first;
    if (call->send.shape) {
        struct lam_agreed counts =
            lam_agreed_numbers("recvcounts", call->send.shape->counts, call->comm->size);
        claim_argument(draft, COUNTS, counts);
        free(counts.value);
    } else {
        claim_in_place(draft, call);
        data.count *= call->comm->local ? call->comm->size : 1;
    }
    set_each(draft, LAM_SENT, data);
    set_each(draft, LAM_EXPECTED, data);
}

static void describe_collective(struct draft *draft, const struct lam_collective *call)
{
    if (call->root == MPI_PROC_NULL)
        return;
    if (call->op)
        claim_operation(draft, call);
    switch (call->kind) {
    case LAM_BARRIER:
        break;
    case LAM_ALLGATHER:
    case LAM_ALLTOALL:
    case LAM_ALLREDUCE:
        claim_in_place(draft, call);
        /* Falls through. */
    case LAM_SCAN:
    case LAM_EXSCAN:
        set_each(draft, LAM_SENT, call->send.first);
        set_each(draft, LAM_EXPECTED, call->receive.first);
        break;
    case LAM_ALLGATHERV:
    case LAM_ALLTOALLV:
        claim_in_place(draft, call);
        add_peers(draft, LAM_SENT, call->send, call->kind == LAM_ALLGATHERV);
        add_peers(draft, LAM_EXPECTED, call->receive, false);
        break;
    case LAM_REDUCE_SCATTER:
        describe_reduce_scatter(draft, call);
        break;
    case LAM_NEIGHBOR_ALLGATHER:
    case LAM_NEIGHBOR_ALLTOALL:
        add_neighbors(draft, LAM_SENT, call->comm->topo->out, &call->send,
                      call->kind == LAM_NEIGHBOR_ALLGATHER);
        add_neighbors(draft, LAM_EXPECTED, call->comm->topo->in, &call->receive, false);
        break;
    default:
        describe_rooted(draft, call);
    }
}

struct lam_edge *lam_summary_make(struct lam_call_summary *summary,
                                  const struct lam_meeting *meeting)
{
    struct draft draft = {summary, meeting->comm, .seating = lam_seating_of(meeting->comm)};
    memset(summary, 0, sizeof *summary);
    summary->each[LAM_SENT].bytes = summary->each[LAM_EXPECTED].bytes = -1;
    lam_site_describe(&summary->site, lam_call_site(lam_call));
    snprintf(summary->comm, sizeof summary->comm, "%.31s", lam_comm_label(meeting->comm));
    if (meeting->collective) {
        describe_collective(&draft, meeting->collective);
        return draft.edges;
    }
    for (int i = 0; i < LAM_MOST_AGREED; i++)
        claim_argument(&draft, i, meeting->agreed[i]);
    summary->bare_edges = true;
    add_neighbors(&draft, LAM_SENT, meeting->out, NULL, false);
    add_neighbors(&draft, LAM_EXPECTED, meeting->in, NULL, false);
    return draft.edges;
}
