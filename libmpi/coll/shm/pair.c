/* Reductions between two ranks, which need just one meeting for each piece. */
#include "liblam/util/system.h"
#include "libmpi/coll/shm/shm.h"

/* The root starts only after the first piece of a stream, so that had better be short. */
enum { STREAMED_PIECE_BYTES = 32 << 10 };

static inline void combine_pair(const struct lam_coll_shm_run *run, const void *own,
                                const void *other, void *out, int64_t count)
{
    bool is_left = run->team->rank == 0;
    lam_steps_combine_now(run->steps, run->call->op, is_left ? own : other, is_left ? other : own,
                          (struct lam_buffer){out, count, run->call->send.first.type});
}

/* Each of two ranks shows its data, and works out the result. The data fits in an area. */
bool lam_coll_shm_allreduce_pair(struct lam_coll_shm_run *run)
{
    const struct lam_collective *call = run->call;
    struct lam_coll_shm_team *team = run->team;
    const struct lam_buffer *own = &call->send.first;
    if (run->meetings == 0) {
        team->turn++;
        lam_copy(lam_coll_shm_area(team, team->rank, run->plan.bytes), own->base,
                 (size_t)run->plan.bytes);
        return lam_coll_shm_meet(run);
    }
    combine_pair(run, own->base, lam_coll_shm_area(team, 1 - team->rank, run->plan.bytes),
                 call->receive.first.base, own->count);
    return false;
}

/* In a stream the data is on the stage, and the outboxes carry what rpi/shm/bypass.h needs: the
 * writer's tells how the piece was filled, and the reader's has its votes. */

static void write_piece(struct lam_coll_shm_team *team, char *area, struct lam_buffer piece)
{
    struct lam_filling filling = lam_bypass_choose(&team->writer);
    int64_t start_ns = filling.probe ? lam_clock_ns() : 0;
    struct lam_data data = lam_buffer_data(piece);
    if (filling.bypasses)
        lam_data_read_past_cache(&data, 0, area, data.bytes);
    else
        lam_data_read(&data, 0, area, data.bytes);
    if (filling.probe)
        filling.ns = (uint32_t)(lam_clock_ns() - start_ns);
    memcpy(lam_coll_shm_outbox(team, team->rank)->data, &filling, sizeof filling);
}

static void read_piece(const struct lam_coll_shm_run *run, const char *area,
                       struct lam_buffer piece)
{
    struct lam_coll_shm_team *team = run->team;
    struct lam_filling filling;
    memcpy(&filling, lam_coll_shm_outbox(team, 1 - team->rank)->data, sizeof filling);
    int64_t start_ns = filling.probe ? lam_clock_ns() : 0;
    combine_pair(run, piece.base, area, lam_buffer_part(run->call->receive.first, run->at, 0).base,
                 piece.count);
    if (filling.probe)
        lam_bypass_note(&team->reader, filling, (uint32_t)lam_buffer_bytes(piece),
                        lam_clock_ns() - start_ns);
}

/* The current piece, of which `at` counts items. */
static struct lam_buffer streamed_piece(const struct lam_coll_shm_run *run)
{
    struct lam_buffer data = run->call->send.first;
    int64_t bytes = lam_coll_shm_piece_bytes(run);
    if (!run->team->comm->coll->oversubscribed)
        bytes = LAM_MIN(bytes, STREAMED_PIECE_BYTES);
    return lam_buffer_part_up_to(data, run->at, bytes / data.type->size);
}

/* One rank writes a piece while the root combines the one before. */
bool lam_coll_shm_reduce_pair(struct lam_coll_shm_run *run)
{
    struct lam_coll_shm_team *team = run->team;
    int root = run->call->root, writer = 1 - root;
    int64_t area_bytes = lam_coll_shm_piece_bytes(run);
    if (run->meetings > 0) {
        struct lam_buffer piece = streamed_piece(run);
        if (team->rank == root)
            read_piece(run, lam_coll_shm_area(team, writer, area_bytes), piece);
        else
            memcpy(&team->writer.votes, lam_coll_shm_outbox(team, root)->data, sizeof(int));
        lam_coll_shm_end_piece(run, piece.count);
    }
    if (!lam_coll_shm_begin_piece(run, run->call->send.first.count))
        return false;
    if (team->rank == root)
        memcpy(lam_coll_shm_outbox(team, root)->data, &team->reader.votes, sizeof(int));
    else
        write_piece(team, lam_coll_shm_area(team, writer, area_bytes), streamed_piece(run));
    return lam_coll_shm_meet(run);
}
