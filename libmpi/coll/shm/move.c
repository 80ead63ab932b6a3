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

void lam_coll_shm_barrier(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, 0);
    team->turn++;
    lam_coll_shm_meet(team, steps);
}

/* The root writes a piece while the others read the one before. */
void lam_coll_shm_bcast(struct lam_steps *steps, const struct lam_collective *call)
{
    struct lam_buffer buffer = call->receive.first;
    int64_t bytes = lam_buffer_bytes(buffer);
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, bytes);
    int64_t piece = LAM_MIN(bytes, lam_coll_shm_piece_bytes(team));
    bool is_root = call->comm->rank == call->root;
    for (int64_t at = 0; at < bytes; at += piece) {
        char *area = lam_coll_shm_area(team, ++team->turn, call->root, piece);
        if (is_root)
            put(area, buffer, at, piece);
        if (!lam_coll_shm_meet(team, steps))
            return;
        if (!is_root)
            take(area, buffer, at, piece);
    }
}

void lam_coll_shm_allgather(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t most = lam_blocks_most_bytes(call->receive, comm->size);
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, most);
    int64_t piece = LAM_MIN(most, lam_coll_shm_piece_bytes(team));
    struct lam_buffer own = lam_block(call->receive, comm->rank);
    lam_steps_copy(steps, own, call->send.first);
    for (int64_t at = 0; at < most; at += piece) {
        uint64_t turn = ++team->turn;
        put(lam_coll_shm_area(team, turn, comm->rank, piece), own, at, piece);
        if (!lam_coll_shm_meet(team, steps))
            return;
        for (int rank = 0; rank < comm->size; rank++)
            if (rank != comm->rank)
                take(lam_coll_shm_area(team, turn, rank, piece), lam_block(call->receive, rank), at,
                     piece);
    }
}

/* A rank's area holds a piece of its block for each rank. */
void lam_coll_shm_alltoall(struct lam_steps *steps, const struct lam_collective *call)
{
    const struct lam_comm *comm = call->comm;
    int64_t each = lam_buffer_bytes(call->receive.first);
    struct lam_coll_shm_team *team = lam_coll_shm_begin(call, each);
    int64_t piece = LAM_MIN(each, lam_coll_shm_piece_bytes(team) / comm->size);
    for (int64_t at = 0; at < each; at += piece) {
        uint64_t turn = ++team->turn;
        char *own = lam_coll_shm_area(team, turn, comm->rank, piece * comm->size);
        for (int rank = 0; rank < comm->size; rank++)
            if (rank != comm->rank)
                put(own + rank * piece, lam_block(call->send, rank), at, piece);
        if (!lam_coll_shm_meet(team, steps))
            return;
        for (int rank = 0; rank < comm->size; rank++)
            if (rank != comm->rank)
                take(lam_coll_shm_area(team, turn, rank, piece * comm->size) + comm->rank * piece,
                     lam_block(call->receive, rank), at, piece);
    }
    lam_steps_copy(steps, lam_block(call->receive, comm->rank), lam_block(call->send, comm->rank));
}
