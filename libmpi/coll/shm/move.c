/* Moving data through shared memory. Data is cut by bytes, so the ranks' datatypes may differ. */
#include "libmpi/coll/shm/shm.h"

/* The shortest piece for which copies_in_turns() pays. */
enum { IN_TURNS_BYTES = 16 << 10 };

/* Whether the ranks together pass more than stays in the cache. */
static inline bool is_uncached(const struct lam_coll_shm_run *run)
{
    return run->plan.bytes * run->team->size >= LAM_UNCACHED_BYTES;
}

/* Copies into the program's buffer. Uncached data does not fetch the lines that it replaces. */
static inline void store(const struct lam_coll_shm_run *run, void *to, const void *from,
                         int64_t bytes)
{
    if (LAM_UNLIKELY(bytes >= LAM_BYPASS_FEWEST_BYTES) && is_uncached(run))
        lam_copy_past_cache(to, from, (size_t)bytes);
    else
        lam_copy(to, from, (size_t)bytes);
}

/* Both of these move the current piece of a buffer, or as much of it as the buffer has. */

static inline void put(const struct lam_coll_shm_run *run, char *area, struct lam_buffer buffer,
                       int64_t piece)
{
    struct lam_data data = lam_buffer_data(buffer);
    int64_t bytes = LAM_MIN(piece, (int64_t)data.bytes - run->at);
    if (bytes > 0)
        lam_data_read(&data, (uint64_t)run->at, area, (size_t)bytes);
}

static inline void take(const struct lam_coll_shm_run *run, const char *area,
                        struct lam_buffer buffer, int64_t piece)
{
    struct lam_data data = lam_buffer_data(buffer);
    int64_t bytes = LAM_MIN(piece, (int64_t)data.bytes - run->at);
    if (bytes > 0 && data.layout)
        lam_data_write(&data, (uint64_t)run->at, area, (size_t)bytes);
    else if (bytes > 0)
        store(run, (char *)data.base + run->at, area, bytes);
}

bool lam_coll_shm_barrier(struct lam_coll_shm_run *run)
{
    if (run->meetings > 0)
        return false;
    run->team->turn++;
    return lam_coll_shm_meet(run);
}

/* The root writes a piece while the others read the one before. */
bool lam_coll_shm_bcast(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    int64_t piece = lam_coll_shm_piece_bytes(run);
    bool is_root = call->comm->rank == call->root;
    if (run->meetings > 0) {
        if (!is_root)
            take(run, lam_coll_shm_area(run->team, call->root, piece), call->receive.first, piece);
        lam_coll_shm_end_piece(run, piece);
    }
    if (!lam_coll_shm_begin_piece(run, run->plan.bytes))
        return false;
    if (is_root)
        put(run, lam_coll_shm_area(run->team, call->root, piece), call->receive.first, piece);
    return lam_coll_shm_meet(run);
}

/* Copies the current piece of a rank's block for itself, which it does while it waits for the
 * others. Only a whole block can be copied between layouts, or found to be too long. */
static inline void copy_own_piece(const struct lam_coll_shm_run *run, struct lam_buffer to,
                                  struct lam_buffer from, int64_t piece)
{
    struct lam_data room = lam_buffer_data(to), data = lam_buffer_data(from);
    int64_t left = (int64_t)data.bytes - run->at;
    if (LAM_UNLIKELY(room.layout || data.layout || room.bytes < data.bytes)) {
        if (run->at == 0)
            lam_steps_copy(run->steps, to, from);
    } else if (room.base != data.base && left > 0) {
        store(run, (char *)room.base + run->at, (char *)data.base + run->at, LAM_MIN(piece, left));
    }
}

/* Reading from another core leaves this one idle, so a long piece is better copied in turns with
 * the rank's own, a few lines at a time. That needs plain blocks of one length. */
static inline bool copies_in_turns(const struct lam_coll_shm_run *run, int64_t piece)
{
    const struct lam_collective *call = run->call;
    if (LAM_LIKELY(piece < IN_TURNS_BYTES) || call->in_place || call->receive.shape ||
        is_uncached(run))
        return false;
    return call->send.first.type->dense && call->receive.first.type->dense &&
           lam_buffer_bytes(call->send.first) == lam_buffer_bytes(call->receive.first);
}

/* As take() of a rank's block, and copy_own_piece() from `own`. */
static void take_with_own(const struct lam_coll_shm_run *run, const char *area, int rank,
                          struct lam_buffer own, int64_t piece)
{
    enum { LINE = 64, STEP = 2 * LINE, AHEAD = 4 << 10 };
    struct lam_blocks rooms = run->call->receive;
    char *to = (char *)lam_buffer_data(lam_block(rooms, rank)).base + run->at;
    char *own_to = (char *)lam_buffer_data(lam_block(rooms, run->team->rank)).base + run->at;
    const char *own_from = (char *)lam_buffer_data(own).base + run->at;
    size_t bytes = (size_t)LAM_MIN(piece, lam_buffer_bytes(own) - run->at), at = 0;
    for (; at + AHEAD + STEP <= bytes; at += STEP) {
        __builtin_prefetch(area + at + AHEAD, 0, 2);
        __builtin_prefetch(area + at + AHEAD + LINE, 0, 2);
        memcpy(own_to + at, own_from + at, STEP);
        memcpy(to + at, area + at, STEP);
    }
    lam_copy(own_to + at, own_from + at, bytes - at);
    lam_copy(to + at, area + at, bytes - at);
}

/* Takes a rank's piece and, with the first of them, this rank's own if that is still to do. */
static inline void take_block(const struct lam_coll_shm_run *run, const char *area, int rank,
                              int64_t piece)
{
    const struct lam_collective *call = run->call;
    int own = run->team->rank;
    if (copies_in_turns(run, piece) && rank == (own == 0 ? 1 : 0))
        take_with_own(run, area, rank, lam_block(call->send, call->kind == LAM_ALLTOALL ? own : 0),
                      piece);
    else
        take(run, area, lam_block(call->receive, rank), piece);
}

bool lam_coll_shm_allgather(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    const struct lam_coll_shm_team *team = run->team;
    int64_t piece = lam_coll_shm_piece_bytes(run);
    if (run->meetings > 0) {
        for (int rank = 0; rank < team->size; rank++)
            if (rank != team->rank)
                take_block(run, lam_coll_shm_area(team, rank, piece), rank, piece);
        lam_coll_shm_end_piece(run, piece);
    }
    if (!lam_coll_shm_begin_piece(run, run->plan.bytes))
        return false;
    struct lam_buffer data = call->send.first, own = lam_block(call->receive, team->rank);
    /* The others read a whole block, even if this rank has less to put in it. */
    if (LAM_UNLIKELY(lam_buffer_bytes(data) != lam_buffer_bytes(own))) {
        copy_own_piece(run, own, data, piece);
        data = own;
    }
    put(run, lam_coll_shm_area(team, team->rank, piece), data, piece);
    lam_coll_shm_meet(run);
    if (!copies_in_turns(run, piece))
        copy_own_piece(run, own, data, piece);
    return true;
}

/* Where one rank leaves a piece for another. An area has a slot for each other rank, and on a stage
 * the two slots between two ranks change hands. */
static inline char *slot_of(const struct lam_coll_shm_run *run, int from, int to, int64_t piece)
{
    const struct lam_coll_shm_team *team = run->team;
    if (lam_coll_shm_piece_bytes(run) <= LAM_COLL_SHM_OUTBOX_BYTES)
        return lam_coll_shm_outbox(team, from)->data + (to - (to > from)) * piece;
    int owner = lam_coll_shm_is_swapped(team) ? to : from, other = from + to - owner;
    return lam_coll_shm_stage(team, owner) + (other - (other > owner)) * piece;
}

bool lam_coll_shm_alltoall(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    int size = run->team->size, own = run->team->rank;
    int64_t each = lam_buffer_bytes(call->receive.first);
    int64_t piece = run->plan.bytes <= run->team->piece_bytes
                        ? each
                        : run->team->piece_bytes / (size - 1) & -LAM_REGION_ALIGNMENT;
    if (run->meetings > 0) {
        for (int rank = 0; rank < size; rank++)
            if (rank != own)
                take_block(run, slot_of(run, rank, own, piece), rank, piece);
        lam_coll_shm_end_piece(run, piece);
    }
    if (!lam_coll_shm_begin_piece(run, each))
        return false;
    for (int rank = 0; rank < size; rank++)
        if (rank != own)
            put(run, slot_of(run, own, rank, piece), lam_block(call->send, rank), piece);
    lam_coll_shm_meet(run);
    if (!copies_in_turns(run, piece))
        copy_own_piece(run, lam_block(call->receive, own), lam_block(call->send, own), piece);
    return true;
}

bool lam_coll_shm_move_from_heaps(struct lam_coll_shm_run *run)
{
    if (run->meetings > 0)
        return false;
    const struct lam_collective *call = run->call;
    int size = run->team->size, own = run->team->rank;
    int64_t bytes = run->plan.bytes;
    if (call->kind == LAM_BCAST) {
        if (own != call->root)
            take(run, lam_coll_shm_shown(run, call->root, LAM_COLL_SHM_DATA), call->receive.first,
                 bytes);
        return lam_coll_shm_meet(run);
    }
    bool transposes = call->kind == LAM_ALLTOALL;
    int64_t start = transposes ? own * lam_buffer_bytes(call->receive.first) : 0;
    /* Each rank starts with another, so that they do not all read from one cache at once. */
    for (int rank = (own + 1) % size; rank != own; rank = (rank + 1) % size)
        take(run, lam_coll_shm_shown(run, rank, LAM_COLL_SHM_DATA) + start,
             lam_block(call->receive, rank), bytes);
    lam_coll_shm_meet(run);
    copy_own_piece(run, lam_block(call->receive, own),
                   transposes ? lam_block(call->send, own) : call->send.first, bytes);
    return true;
}
