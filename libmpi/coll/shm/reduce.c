/* Reductions in shared memory. */
#include "libmpi/coll/fold.h"
#include "libmpi/coll/shm/shm.h"

static struct lam_buffer moved_to(void *base, struct lam_buffer buffer)
{
    return (struct lam_buffer){base, buffer.count, buffer.type};
}

/* These two copy from and to the program's memory, which may be a GPU's. */
static void copy_out(void *to, struct lam_buffer from)
{
    struct lam_data data = lam_buffer_data(from);
    lam_data_read(&data, 0, to, data.bytes);
}

static void copy_in(struct lam_buffer to, const void *from)
{
    struct lam_data room = lam_buffer_data(to);
    lam_data_write(&room, 0, from, room.bytes);
}

static void fold_areas(const struct lam_coll_shm_run *run, void *out)
{
    const struct lam_collective *call = run->call;
    const void **operands = run->team->operands;
    int size = call->comm->size;
    for (int rank = 0; rank < size; rank++)
        operands[rank] = lam_coll_shm_area(run->team, rank, run->plan.bytes);
    const struct lam_buffer *data = &call->send.first;
    lam_fold(run->steps,
             &(struct lam_fold){call->op, data->type, data->count, size, operands, NULL}, out);
}

static void fold_for_all(void *subject)
{
    const struct lam_coll_shm_run *run = subject;
    fold_areas(run, lam_coll_shm_control(run->team, 0)->outcome.data);
}

/* A few ranks each work out the result. Of many, the last to arrive does it for all. */
bool lam_coll_shm_allreduce_short(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    struct lam_coll_shm_team *team = run->team;
    size_t bytes = (size_t)run->plan.bytes;
    if (run->meetings++ == 0) {
        team->turn++;
        lam_copy(lam_coll_shm_area(team, team->rank, run->plan.bytes), call->send.first.base,
                 bytes);
        lam_coll_shm_arrive(team, fold_for_all, run);
        return true;
    }
    if (call->comm->size <= LAM_COLL_SHM_FEW_RANKS)
        fold_areas(run, call->receive.first.base);
    else
        lam_copy(call->receive.first.base, lam_coll_shm_control(team, 0)->outcome.data, bytes);
    return false;
}

bool lam_coll_shm_allreduce_short_on_gpu(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    struct lam_collective on_host = *call;
    struct lam_buffer *copy = &on_host.send.first;
    copy->type = lam_type_original(copy->type);
    if (run->meetings == 0) {
        run->spare = lam_steps_scratch_like(run->steps, *copy).base;
        if (!run->spare)
            return false;
        copy_out(run->spare, call->send.first);
    }
    copy->base = run->spare;
    on_host.receive.first = *copy;
    run->call = &on_host;
    bool meets = call->comm->size == 2 ? lam_coll_shm_allreduce_pair(run)
                                       : lam_coll_shm_allreduce_short(run);
    run->call = call;
    if (!meets)
        copy_in(call->receive.first, run->spare);
    return meets;
}

/* Longer data goes by one segment after another, and `at` counts items. Each rank owns a slice of
 * the segment. Both ways of reducing a segment leave each slice's result at the start of its
 * owner's area of the last turn. */

static char *area_of(const struct lam_coll_shm_run *run, int rank)
{
    /* These areas are read and written by several ranks, and gain nothing by changing hands. */
    const struct lam_coll_shm_team *team = run->team;
    return run->plan.bytes <= LAM_COLL_SHM_OUTBOX_BYTES ? lam_coll_shm_outbox(team, rank)->data
                                                        : lam_coll_shm_stage(team, rank);
}

/* The current segment, if a segment fills so many areas. It is empty at the end of the data. */
static struct lam_buffer segment_of(const struct lam_coll_shm_run *run, int areas)
{
    const struct lam_collective *call = run->call;
    struct lam_buffer data =
        lam_blocks_whole(call->send, call->kind == LAM_REDUCE_SCATTER ? call->comm->size : 1);
    return lam_buffer_part_up_to(data, run->at,
                                 lam_coll_shm_piece_bytes(run) / data.type->size * areas);
}

/* Begins the first turn of that segment, unless it is empty. */
static bool begin_segment(struct lam_coll_shm_run *run, int areas, struct lam_buffer *segment)
{
    *segment = segment_of(run, areas);
    return lam_coll_shm_begin_piece(run, run->at + segment->count);
}

/* The part of the data whose result this rank is to get. */
static struct lam_buffer wanted_part(const struct lam_collective *call)
{
    if (call->kind == LAM_REDUCE_SCATTER)
        return lam_block(call->send, call->comm->rank);
    return call->kind == LAM_ALLREDUCE || call->comm->rank == call->root ? call->send.first
                                                                         : lam_buffer_empty();
}

static void collect(struct lam_coll_shm_run *run, struct lam_buffer segment)
{
    const struct lam_collective *call = run->call;
    struct lam_buffer wanted = wanted_part(call);
    struct lam_data result = lam_buffer_data(moved_to(call->receive.first.base, wanted));
    const char *first = wanted.base, *last = first + lam_buffer_bytes(wanted);
    for (int i = 0; i < call->comm->size && wanted.count > 0; i++) {
        /* This rank's own slice is still in its cache. */
        int owner = (call->comm->rank + i) % call->comm->size;
        struct lam_buffer slice = lam_buffer_slice(segment, owner, call->comm->size);
        const char *start = slice.base;
        const char *from = LAM_MAX(first, start),
                   *to = LAM_MIN(last, start + lam_buffer_bytes(slice));
        if (from < to)
            lam_data_write(&result, (uint64_t)(from - first), area_of(run, owner) + (from - start),
                           (size_t)(to - from));
    }
    lam_coll_shm_end_piece(run, segment.count);
}

static void show_others_slices(const struct lam_coll_shm_run *run, struct lam_buffer segment)
{
    const struct lam_comm *comm = run->call->comm;
    struct lam_buffer own = lam_buffer_slice(segment, comm->rank, comm->size);
    int64_t start = (char *)own.base - (char *)segment.base, end = start + lam_buffer_bytes(own);
    char *shown = area_of(run, comm->rank);
    struct lam_data data = lam_buffer_data(segment);
    lam_data_read(&data, 0, shown, (size_t)start);
    lam_data_read(&data, (uint64_t)end, shown + end, data.bytes - (size_t)end);
}

/* No later slice is longer than the first. */
static void take_spare(struct lam_coll_shm_run *run, struct lam_buffer first_slice)
{
    int64_t count = lam_fold_spare_count(run->team->size, first_slice.count);
    run->spare = lam_steps_scratch(run->steps, count, first_slice.type).base;
}

static void fold_own_slice(struct lam_coll_shm_run *run, struct lam_buffer segment)
{
    const struct lam_comm *comm = run->call->comm;
    const void **operands = run->team->operands;
    struct lam_buffer own = lam_buffer_slice(segment, comm->rank, comm->size);
    int64_t start = (char *)own.base - (char *)segment.base;
    for (int rank = 0; rank < comm->size; rank++)
        operands[rank] = rank == comm->rank ? own.base : area_of(run, rank) + start;
    if (run->at == 0)
        take_spare(run, own);
    run->team->turn++;
    struct lam_fold fold = {run->call->op, own.type, own.count, comm->size, operands, run->spare};
    lam_fold(run->steps, &fold, area_of(run, comm->rank));
}

/* Every rank shows its segment, and combines its own slice of all the segments. */
bool lam_coll_shm_reduce_by_slices(struct lam_coll_shm_run *run)
{
    struct lam_buffer segment;
    if (run->meetings == 1) {
        fold_own_slice(run, segment_of(run, 1));
        return lam_coll_shm_meet(run);
    }
    if (run->meetings == 2)
        collect(run, segment_of(run, 1));
    if (!begin_segment(run, 1, &segment))
        return false;
    show_others_slices(run, segment);
    return lam_coll_shm_meet(run);
}

/* The ranks take the slices in rotation, and add to each straight from their own buffers. */
bool lam_coll_shm_reduce_in_rotation(struct lam_coll_shm_run *run)
{
    const struct lam_comm *comm = run->call->comm;
    struct lam_buffer segment = segment_of(run, comm->size);
    if (run->meetings == comm->size)
        collect(run, segment);
    if (run->meetings == 0 && !begin_segment(run, comm->size, &segment))
        return false;
    int owner = (comm->rank + run->meetings + 1) % comm->size;
    struct lam_buffer slice = lam_buffer_slice(segment, owner, comm->size);
    char *sum = area_of(run, owner);
    if (run->meetings == 0)
        copy_out(sum, slice);
    else
        lam_steps_combine(run->steps, run->call->op, slice.base, sum, moved_to(sum, slice));
    return lam_coll_shm_meet(run);
}

/* From heaps, each rank works out its slices of all segments, and then fetches the others' slices.
 * It combines in the order of the plan's algorithm, so that the result has the same bits. */

static void combine_in_rotation(const struct lam_coll_shm_run *run, struct lam_buffer sum)
{
    const struct lam_coll_shm_team *team = run->team;
    const void *so_far = team->operands[(team->rank + team->size - 1) % team->size];
    for (int behind = 2; behind <= team->size; behind++) {
        const void *operand = team->operands[(team->rank + team->size - behind) % team->size];
        lam_steps_combine(run->steps, run->call->op, operand, so_far, sum);
        so_far = sum.base;
    }
}

static void reduce_slice_from_heaps(struct lam_coll_shm_run *run, struct lam_buffer slice,
                                    int64_t start)
{
    const struct lam_collective *call = run->call;
    const struct lam_coll_shm_team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        team->operands[rank] = rank == team->rank
                                   ? slice.base
                                   : lam_coll_shm_shown(run, rank, LAM_COLL_SHM_DATA) + start;
    char *result = (char *)call->receive.first.base + start;
    /* Only this rank uses its own stage in this turn. */
    char *out = call->in_place ? lam_coll_shm_stage(team, team->rank) : result;
    if (run->plan.algorithm == lam_coll_shm_reduce_in_rotation) {
        combine_in_rotation(run, moved_to(out, slice));
    } else {
        if (run->at == 0)
            take_spare(run, slice);
        lam_fold(run->steps,
                 &(struct lam_fold){call->op, slice.type, slice.count, team->size, team->operands,
                                    run->spare},
                 out);
    }
    if (call->in_place)
        copy_in(moved_to(result, slice), out);
}

bool lam_coll_shm_allreduce_from_heaps(struct lam_coll_shm_run *run)
{
    if (run->meetings == 2)
        return false;
    const struct lam_collective *call = run->call;
    int size = run->team->size, own = run->team->rank;
    int areas = run->plan.algorithm == lam_coll_shm_reduce_in_rotation ? size : 1;
    struct lam_buffer segment;
    for (run->at = 0; (segment = segment_of(run, areas)).count > 0; run->at += segment.count) {
        for (int rank = 0; rank < size; rank++) {
            struct lam_buffer slice = lam_buffer_slice(segment, rank, size);
            int64_t start = (char *)slice.base - (char *)call->send.first.base;
            if (run->meetings == 0 && rank == own)
                reduce_slice_from_heaps(run, slice, start);
            else if (run->meetings == 1 && rank != own)
                copy_in(moved_to((char *)call->receive.first.base + start, slice),
                        lam_coll_shm_shown(run, rank, LAM_COLL_SHM_RESULT) + start);
        }
    }
    return lam_coll_shm_meet(run);
}

static void total_own_slice(const struct lam_coll_shm_run *run, struct lam_buffer segment)
{
    const struct lam_comm *comm = run->call->comm;
    struct lam_buffer below =
        lam_buffer_slice(moved_to(area_of(run, 0), segment), comm->rank, comm->size);
    for (int rank = 1; rank < comm->size; rank++) {
        struct lam_buffer total =
            lam_buffer_slice(moved_to(area_of(run, rank), segment), comm->rank, comm->size);
        lam_steps_combine(run->steps, run->call->op, below.base, total.base, total);
        below = total;
    }
}

/* Every rank shows its segment, and turns its own slice of all the segments into running totals. */
bool lam_coll_shm_scan(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    struct lam_buffer segment = segment_of(run, 1);
    if (run->meetings == 1) {
        total_own_slice(run, segment);
        return lam_coll_shm_meet(run);
    }
    if (run->meetings == 2) {
        int last_operand = call->kind == LAM_SCAN ? call->comm->rank : call->comm->rank - 1;
        if (last_operand >= 0)
            copy_in(lam_buffer_part(call->receive.first, run->at, segment.count),
                    area_of(run, last_operand));
        lam_coll_shm_end_piece(run, segment.count);
    }
    if (!begin_segment(run, 1, &segment))
        return false;
    copy_out(area_of(run, call->comm->rank), segment);
    return lam_coll_shm_meet(run);
}
