/* Bruck's algorithms: in round k every rank sends to the one 2^k away. They suit any rank count.
 * Blocks travel packed, in the order of their distance from the rank that holds them. */
#include "libmpi/coll/tuned/tuned.h"

void lam_tuned_barrier_dissemination(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    for (int distance = 1; distance < comm->size; distance *= 2)
        lam_steps_exchange(steps, lam_buffer_empty(), lam_rank_at(comm, distance),
                           lam_buffer_empty(), lam_rank_at(comm, -distance), comm);
}

/* The bytes in the blocks of this rank and the next `count` - 1. */
static int64_t bytes_from_here(const struct lam_collective *call, int count)
{
    int64_t bytes = 0;
    for (int distance = 0; distance < count; distance++)
        bytes += lam_buffer_bytes(lam_block(call->receive, lam_rank_at(call->comm, distance)));
    return bytes;
}

void lam_tuned_allgather_bruck(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer packed = lam_steps_scratch_bytes(steps, bytes_from_here(call, comm->size));
    int64_t held = bytes_from_here(call, 1);
    lam_steps_copy(steps, lam_buffer_part(packed, 0, held), call->send.first);
    for (int distance = 1; distance < comm->size; distance *= 2) {
        int blocks = LAM_MIN(distance, comm->size - distance);
        int64_t coming = bytes_from_here(call, distance + blocks) - held;
        lam_steps_exchange(steps, lam_buffer_part(packed, 0, bytes_from_here(call, blocks)),
                           lam_rank_at(comm, -distance), lam_buffer_part(packed, held, coming),
                           lam_rank_at(comm, distance), comm);
        held += coming;
    }
    for (int distance = 0; distance < comm->size; distance++)
        lam_steps_unpack_next(steps, lam_block(call->receive, lam_rank_at(comm, distance)),
                              &packed);
}

/* Copies the blocks whose distance has this bit set to a bundle, or back. Returns the bundle. */
static struct lam_buffer bundle_blocks(struct lam_steps *steps, struct lam_blocks held, int ranks,
                                       int bit, struct lam_buffer bundle, bool back)
{
    int64_t each = held.first.count, used = 0;
    for (int distance = bit; distance < ranks; distance += 2 * bit) {
        int64_t bytes = LAM_MIN(bit, ranks - distance) * each;
        struct lam_buffer run = lam_buffer_part(held.first, distance * each, bytes);
        struct lam_buffer part = lam_buffer_part(bundle, used, bytes);
        lam_steps_copy(steps, back ? run : part, back ? part : run);
        used += bytes;
    }
    return lam_buffer_part(bundle, 0, used);
}

void lam_tuned_alltoall_bruck(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t each = lam_buffer_bytes(call->receive.first);
    struct lam_blocks held = {lam_steps_scratch_bytes(steps, each * comm->size), NULL};
    held.first.count = each;
    struct lam_buffer outgoing = lam_steps_scratch_bytes(steps, each * (comm->size / 2));
    struct lam_buffer incoming = lam_steps_scratch_like(steps, outgoing);
    for (int distance = 0; distance < comm->size; distance++)
        lam_steps_copy(steps, lam_block(held, distance),
                       lam_block(call->send, lam_rank_at(comm, distance)));
    for (int bit = 1; bit < comm->size; bit *= 2) {
        outgoing = bundle_blocks(steps, held, comm->size, bit, outgoing, false);
        incoming.count = outgoing.count;
        lam_steps_exchange(steps, outgoing, lam_rank_at(comm, bit), incoming,
                           lam_rank_at(comm, -bit), comm);
        bundle_blocks(steps, held, comm->size, bit, incoming, true);
    }
    for (int distance = 0; distance < comm->size; distance++)
        lam_steps_copy(steps, lam_block(call->receive, lam_rank_at(comm, -distance)),
                       lam_block(held, distance));
}
