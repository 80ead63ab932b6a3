/* The ranks agree on whether a call reads their heaps. */
#include "libmpi/coll/shm/heaps.h"

#include "liblam/rank/heap.h"
#include "liblam/util/system.h"
#include "libmpi/coll/shm/shm.h"

enum { LONGEST_PAUSE = 255, CALLS_PER_INSPECTION = 32 };

/* Against a rank's own data, another's takes up to twice as long to read if the cores share a cache
 * or it has not been rewritten, and otherwise five times or more. */
enum { SAMPLE_BYTES = 16 << 10, PAGE_BYTES = 4 << 10, SLOW_RATIO = 3 };

enum finding { QUICK, SLOW, UNMAPPED, FINDINGS };

long lam_coll_shm_times_heaps;

/* What a rank writes in its outbox. */
struct shown_buffers {
    struct lam_heap_name heap; /* None, unless it holds all that the others would read. */
    uint64_t addresses[2];     /* By side. */
    uint64_t bytes;
    enum finding finding; /* Written for the second meeting. */
};

static struct shown_buffers *shown_by(const struct lam_coll_shm_run *run, int rank)
{
    return (struct shown_buffers *)lam_coll_shm_outbox(run->team, rank)->data;
}

char *lam_coll_shm_shown(const struct lam_coll_shm_run *run, int rank, enum lam_coll_shm_side side)
{
    const struct shown_buffers *shown = shown_by(run, rank);
    return lam_heap_reach(&shown->heap, shown->addresses[side], 0);
}

static lam_coll_shm_algorithm *algorithm_for_heaps(const struct lam_coll_shm_run *run)
{
    switch (run->call->kind) {
    case LAM_BCAST: /* On a stage, one piece takes only one meeting. */
        return run->plan.bytes > run->team->piece_bytes ? lam_coll_shm_move_from_heaps : NULL;
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV:
    case LAM_ALLTOALL:
        return lam_coll_shm_move_from_heaps;
    case LAM_ALLREDUCE:
        return lam_coll_shm_allreduce_from_heaps;
    default:
        return NULL;
    }
}

/* Gives the data that the others would read, and returns whether it is as they expect. */
static bool find_data(const struct lam_collective *call, struct lam_buffer *data)
{
    const struct lam_comm *comm = call->comm;
    *data = call->kind == LAM_BCAST ? call->receive.first : call->send.first;
    if (call->kind == LAM_BCAST || call->kind == LAM_ALLREDUCE)
        return true;
    bool fits = lam_buffer_bytes(*data) == lam_buffer_bytes(lam_block(call->receive, comm->rank));
    if (call->kind != LAM_ALLTOALL)
        return fits;
    *data = lam_blocks_whole(call->send, comm->size);
    return fits && !call->in_place;
}

static struct shown_buffers describe_buffers(const struct lam_collective *call)
{
    struct lam_buffer buffer;
    if (!find_data(call, &buffer))
        return (struct shown_buffers){0};
    struct lam_data data = lam_buffer_data(buffer);
    void *result = call->kind == LAM_ALLREDUCE ? call->receive.first.base : data.base;
    if (data.layout || lam_heap_holding(result, data.bytes).ticket == 0)
        return (struct shown_buffers){0};
    return (struct shown_buffers){.heap = lam_heap_holding(data.base, data.bytes),
                                  .addresses = {(uintptr_t)data.base, (uintptr_t)result},
                                  .bytes = data.bytes};
}

static bool go_on_with(struct lam_coll_shm_run *run, lam_coll_shm_algorithm *algorithm)
{
    run->algorithm = algorithm;
    run->meetings = 0;
    return algorithm(run);
}

static bool give_up(struct lam_coll_shm_run *run)
{
    struct lam_coll_shm_team *team = run->team;
    team->calls_before_heaps = team->heap_pause;
    team->heap_pause = LAM_MIN(2 * team->heap_pause + 1, LONGEST_PAUSE);
    return go_on_with(run, run->plan.algorithm);
}

static int64_t time_read(const char *data, size_t bytes)
{
    char sample[SAMPLE_BYTES];
    memset(sample, 0, bytes);
    for (size_t at = 0; at < bytes; at += PAGE_BYTES) /* Page faults do not count. */
        lam_copy_long(sample, data + at, 1);
    int64_t start_ns = lam_clock_ns();
    lam_copy_long(sample, data, bytes);
    return lam_clock_ns() - start_ns;
}

static enum finding inspect_heaps(const struct lam_coll_shm_run *run)
{
    const struct lam_coll_shm_team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank && !lam_coll_shm_shown(run, rank, LAM_COLL_SHM_DATA))
            return UNMAPPED;
    int other =
        run->call->kind == LAM_BCAST ? run->call->root : (team->rank + team->size / 2) % team->size;
    if (other == team->rank || !lam_coll_shm_times_heaps)
        return QUICK;
    struct lam_buffer own;
    find_data(run->call, &own);
    struct lam_data data = lam_buffer_data(own);
    size_t bytes = LAM_MIN(LAM_MIN(data.bytes, shown_by(run, other)->bytes), SAMPLE_BYTES);
    int64_t there_ns = time_read(lam_coll_shm_shown(run, other, LAM_COLL_SHM_DATA), bytes);
    /* Another rank is taking the start of this one's data away. */
    int64_t here_ns = time_read((char *)data.base + data.bytes - bytes, bytes);
    return there_ns > SLOW_RATIO * here_ns ? SLOW : QUICK;
}

static bool go_on_with_heaps(struct lam_coll_shm_run *run)
{
    run->team->heap_pause = 0;
    return go_on_with(run, algorithm_for_heaps(run));
}

static bool after_inspecting(struct lam_coll_shm_run *run)
{
    int counts[FINDINGS] = {0};
    for (int rank = 0; rank < run->team->size; rank++)
        counts[shown_by(run, rank)->finding]++;
    if (counts[UNMAPPED] > 0 || counts[SLOW] >= counts[QUICK])
        return give_up(run);
    run->team->calls_before_inspection = CALLS_PER_INSPECTION;
    return go_on_with_heaps(run);
}

static bool after_showing(struct lam_coll_shm_run *run)
{
    struct lam_coll_shm_team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        if (shown_by(run, rank)->heap.ticket == 0)
            return give_up(run);
    if (team->calls_before_inspection > 0) {
        team->calls_before_inspection--;
        return go_on_with_heaps(run);
    }
    shown_by(run, team->rank)->finding = inspect_heaps(run);
    run->algorithm = after_inspecting;
    return lam_coll_shm_meet(run);
}

bool lam_coll_shm_begin_long(struct lam_coll_shm_run *run)
{
    struct lam_coll_shm_team *team = run->team;
    if (!algorithm_for_heaps(run) || team->calls_before_heaps-- > 0)
        return run->algorithm(run);
    team->calls_before_heaps = 0;
    team->turn++;
    *shown_by(run, team->rank) = describe_buffers(run->call);
    run->algorithm = after_showing;
    return lam_coll_shm_meet(run);
}
