/* Moving data through shared memory. Data is cut by bytes, so the ranks' datatypes may differ. */
#include "libmpi/coll/shm/shm.h"

/* Both of these move the bytes [at, at + most) of a buffer, or as many of them as it has. */

static void put(char *area, struct lam_buffer buffer, int64_t at, int64_t most)
{
    struct lam_data data = lam_buffer_data(buffer);
    if (at < (int64_t)data.bytes)
        lam_data_read(&data, (uint64_t)at, area, (size_t)LAM_MIN(most, (int64_t)data.bytes - at));
}

static void take(const char *area, struct lam_buffer buffer, int64_t at, int64_t most)
{
    struct lam_data data = lam_buffer_data(buffer);
    if (at < (int64_t)data.bytes)
        lam_data_write(&data, (uint64_t)at, area, (size_t)LAM_MIN(most, (int64_t)data.bytes - at));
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
            take(lam_coll_shm_area(run->team, call->root, piece), call->receive.first, run->at,
                 piece);
        lam_coll_shm_end_piece(run, piece);
    }
    if (!lam_coll_shm_begin_piece(run, run->plan.bytes))
        return false;
    if (is_root)
        put(lam_coll_shm_area(run->team, call->root, piece), call->receive.first, run->at, piece);
    return lam_coll_shm_meet(run);
}

bool lam_coll_shm_allgather(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    const struct lam_comm *comm = call->comm;
    int64_t piece = lam_coll_shm_piece_bytes(run);
    struct lam_buffer own = lam_block(call->receive, comm->rank);
    if (run->meetings > 0) {
        for (int rank = 0; rank < comm->size; rank++)
            if (rank != comm->rank)
                take(lam_coll_shm_area(run->team, rank, piece), lam_block(call->receive, rank),
                     run->at, piece);
        lam_coll_shm_end_piece(run, piece);
    } else {
        lam_steps_copy(run->steps, own, call->send.first);
    }
    if (!lam_coll_shm_begin_piece(run, run->plan.bytes))
        return false;
    put(lam_coll_shm_area(run->team, comm->rank, piece), own, run->at, piece);
    return lam_coll_shm_meet(run);
}

/* A rank's area holds a piece of its block for each rank. */
bool lam_coll_shm_alltoall(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    const struct lam_comm *comm = call->comm;
    int64_t area_bytes = lam_coll_shm_piece_bytes(run), piece = area_bytes / comm->size;
    if (run->meetings > 0) {
        for (int rank = 0; rank < comm->size; rank++)
            if (rank != comm->rank)
                take(lam_coll_shm_area(run->team, rank, area_bytes) + comm->rank * piece,
                     lam_block(call->receive, rank), run->at, piece);
        lam_coll_shm_end_piece(run, piece);
    }
    if (!lam_coll_shm_begin_piece(run, lam_buffer_bytes(call->receive.first))) {
        lam_steps_copy(run->steps, lam_block(call->receive, comm->rank),
                       lam_block(call->send, comm->rank));
        return false;
    }
    char *own = lam_coll_shm_area(run->team, comm->rank, area_bytes);
    for (int rank = 0; rank < comm->size; rank++)
        if (rank != comm->rank)
            put(own + rank * piece, lam_block(call->send, rank), run->at, piece);
    return lam_coll_shm_meet(run);
}
