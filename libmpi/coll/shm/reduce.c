/* Reductions in shared memory. */
#include "libmpi/coll/fold.h"
#include "libmpi/coll/shm/shm.h"

/* The fewest bytes per rank for which saving a copy is worth a meeting per rank. */
enum { ROTATION_SLICE_BYTES = 16 << 10, OVERSUBSCRIBED_ROTATION_SLICE_BYTES = 64 << 10 };

static struct lam_buffer moved_to(void *base, struct lam_buffer buffer)
{
    return (struct lam_buffer){base, buffer.count, buffer.type};
}

static void copy(void *to, struct lam_buffer from)
{
    lam_copy(to, from.base, (size_t)lam_buffer_bytes(from));
}

static void fold_outboxes(struct lam_coll_shm_team *team, struct lam_steps *steps,
                          const struct lam_collective *call, void *out)
{
    int size = call->comm->size;
    for (int rank = 0; rank < size; rank++)
        team->operands[rank] = lam_coll_shm_area(team, team->turn, rank, 0);
    const struct lam_buffer *data = &call->send.first;
    lam_fold(steps,
             &(struct lam_fold){call->op, data->type, data->count, size, team->operands, NULL},
             out);
}

static void fold_for_all(struct lam_coll_shm_team *team, struct lam_steps *steps,
                         const struct lam_collective *call)
{
    fold_outboxes(team, steps, call, lam_coll_shm_control(team, 0)->outcome.data);
}

/* A few ranks each work out the result. Of many, the last to arrive does it for all. */
void lam_coll_shm_allreduce_short(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_buffer data = call->send.first;
    void *result = call->receive.first.base;
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, lam_buffer_bytes(data));
    copy(lam_coll_shm_area(team, ++team->turn, call->comm->rank, 0), data);
    if (call->comm->size <= LAM_COLL_SHM_FEW_RANKS) {
        if (lam_coll_shm_meet(team, steps))
            fold_outboxes(team, steps, call, result);
    } else if (lam_coll_shm_meet_and(team, steps, fold_for_all, call)) {
        copy(result, moved_to(lam_coll_shm_control(team, 0)->outcome.data, data));
    }
}

/* Longer data goes by one segment after another. Each rank owns a slice of the segment. Both ways
 * of reducing a segment leave each slice's result at the start of its owner's area of the last
 * turn. */
struct shm_reduction {
    const struct lam_collective *call;
    struct lam_coll_shm_team *team;
    int64_t area_bytes;
    void *spare; /* For lam_fold(). */
};

static char *area_of(const struct shm_reduction *reduction, int rank)
{
    return lam_coll_shm_area(reduction->team, reduction->team->turn, rank, reduction->area_bytes);
}

/* Every rank shows its segment, and combines its own slice of all the segments. */
static bool reduce_own_slice(struct lam_steps *steps, struct shm_reduction *reduction,
                             struct lam_buffer segment)
{
    struct lam_coll_shm_team *team = reduction->team;
    const struct lam_comm *comm = team->comm;
    struct lam_buffer own = lam_buffer_slice(segment, comm->rank, comm->size);
    int64_t start = (char *)own.base - (char *)segment.base, end = start + lam_buffer_bytes(own);
    team->turn++;
    char *shown = area_of(reduction, comm->rank);
    lam_copy(shown, segment.base, (size_t)start);
    lam_copy(shown + end, (char *)segment.base + end, (size_t)(lam_buffer_bytes(segment) - end));
    if (!lam_coll_shm_meet(team, steps))
        return false;
    for (int rank = 0; rank < comm->size; rank++)
        team->operands[rank] = rank == comm->rank ? own.base : area_of(reduction, rank) + start;
    team->turn++;
    struct lam_fold fold = {reduction->call->op, own.type,       own.count,
                            comm->size,          team->operands, reduction->spare};
    lam_fold(steps, &fold, area_of(reduction, comm->rank));
    return lam_coll_shm_meet(team, steps);
}

/* The ranks take the slices in rotation, and add to each straight from their own buffers. */
static bool reduce_in_rotation(struct lam_steps *steps, struct shm_reduction *reduction,
                               struct lam_buffer segment)
{
    const struct lam_comm *comm = reduction->team->comm;
    reduction->team->turn++;
    for (int round = 1; round <= comm->size; round++) {
        int owner = (comm->rank + round) % comm->size;
        struct lam_buffer slice = lam_buffer_slice(segment, owner, comm->size);
        char *sum = area_of(reduction, owner);
        if (round == 1)
            copy(sum, slice);
        else
            lam_steps_combine(steps, reduction->call->op, slice.base, sum, moved_to(sum, slice));
        if (!lam_coll_shm_meet(reduction->team, steps))
            return false;
    }
    return true;
}

/* The part of the data whose result this rank is to get. */
static struct lam_buffer wanted_part(const struct lam_collective *call)
{
    if (call->kind == LAM_REDUCE_SCATTER)
        return lam_block(call->send, call->comm->rank);
    return call->kind == LAM_ALLREDUCE || call->comm->rank == call->root ? call->send.first
                                                                         : lam_buffer_empty();
}

static void collect(const struct shm_reduction *reduction, struct lam_buffer segment)
{
    const struct lam_collective *call = reduction->call;
    struct lam_buffer wanted = wanted_part(call);
    const char *first = wanted.base, *last = first + lam_buffer_bytes(wanted);
    for (int i = 0; i < call->comm->size && wanted.count > 0; i++) {
        /* This rank's own slice is still in its cache. */
        int owner = (call->comm->rank + i) % call->comm->size;
        struct lam_buffer slice = lam_buffer_slice(segment, owner, call->comm->size);
        const char *start = slice.base;
        const char *from = LAM_MAX(first, start),
                   *to = LAM_MIN(last, start + lam_buffer_bytes(slice));
        if (from < to)
            lam_copy((char *)call->receive.first.base + (from - first),
                     area_of(reduction, owner) + (from - start), (size_t)(to - from));
    }
}

void lam_coll_shm_reduce(struct lam_steps *steps, const struct lam_collective *call)
{
    int size = call->comm->size;
    struct lam_buffer data =
        lam_blocks_whole(call->send, call->kind == LAM_REDUCE_SCATTER ? size : 1);
    int64_t bytes = lam_buffer_bytes(data);
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, bytes);
    struct shm_reduction reduction = {call, team,
                                      .area_bytes = LAM_MIN(bytes, lam_coll_shm_piece_bytes(team))};
    int64_t least_slice = call->comm->coll->oversubscribed ? OVERSUBSCRIBED_ROTATION_SLICE_BYTES
                                                           : ROTATION_SLICE_BYTES;
    bool rotates = call->op->commutative && bytes >= size * least_slice;
    int64_t segment_count = reduction.area_bytes / data.type->size * (rotates ? size : 1);
    int64_t spare_count = rotates ? 0 : lam_fold_spare_count(size, segment_count / size + 1);
    reduction.spare = lam_steps_scratch(steps, spare_count, data.type).base;
    for (int64_t at = 0; at < data.count; at += segment_count) {
        struct lam_buffer segment = lam_buffer_part_up_to(data, at, segment_count);
        if (!(rotates ? reduce_in_rotation : reduce_own_slice)(steps, &reduction, segment))
            return;
        collect(&reduction, segment);
    }
}

/* Every rank shows its segment, and turns its own slice of all the segments into running totals. */
void lam_coll_shm_scan(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    struct lam_buffer data = call->send.first;
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, lam_buffer_bytes(data));
    struct shm_reduction reduction = {
        call, team, .area_bytes = LAM_MIN(lam_buffer_bytes(data), lam_coll_shm_piece_bytes(team))};
    int64_t segment_count = reduction.area_bytes / data.type->size;
    int last_operand = call->kind == LAM_SCAN ? comm->rank : comm->rank - 1;
    for (int64_t at = 0; at < data.count; at += segment_count) {
        struct lam_buffer segment = lam_buffer_part_up_to(data, at, segment_count);
        team->turn++;
        copy(area_of(&reduction, comm->rank), segment);
        if (!lam_coll_shm_meet(team, steps))
            return;
        struct lam_buffer below =
            lam_buffer_slice(moved_to(area_of(&reduction, 0), segment), comm->rank, comm->size);
        for (int rank = 1; rank < comm->size; rank++) {
            struct lam_buffer total = lam_buffer_slice(moved_to(area_of(&reduction, rank), segment),
                                                       comm->rank, comm->size);
            lam_steps_combine(steps, call->op, below.base, total.base, total);
            below = total;
        }
        if (!lam_coll_shm_meet(team, steps))
            return;
        if (last_operand >= 0)
            copy(lam_buffer_part(call->receive.first, at, 0).base,
                 moved_to(area_of(&reduction, last_operand), segment));
    }
}
