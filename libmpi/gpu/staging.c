/* Reads ahead and writes behind. */
#include "libmpi/gpu/staging.h"

#include "libmpi/gpu/failure.h"

/* A copy of this length takes hardly longer than one of a byte. Each that follows it is twice as
 * long, up to a whole piece, so a stream that is soon dropped has wasted little. */
enum { FIRST_READ_BYTES = 64 << 10 };

struct piece {
    enum { FREE, READ, COLLECTING, WRITTEN } state;
    bool is_moving; /* Its lane has copies that nobody has waited for. */
    int error;
    uint64_t last_use;
    struct lam_gpu_device *device;
    uint64_t serial;               /* Of its buffer. */
    struct lam_gpu_buffer *writer; /* That buffer, unless it is READ and may have gone. */
    struct lam_gpu_part part;      /* What is at the start of the lane's area. */
    int64_t stale_bytes; /* At the start of a READ piece, which have been written since. */
    uintptr_t low, high; /* Where the part lies, if it has a program. */
    uint64_t allocation;
};

static struct piece pieces[LAM_GPU_LANES];
static uint64_t uses;

#define EACH_PIECE(piece) \
    for (struct piece *piece = pieces; piece < pieces + LAM_GPU_LANES; piece++)

static int lane_of(const struct piece *piece)
{
    return (int)(piece - pieces);
}

static int64_t end_of(const struct lam_gpu_part *part)
{
    return part->position + part->bytes;
}

static void start_copy(struct piece *piece, const struct lam_gpu_buffer *buffer)
{
    piece->device = buffer->device;
    piece->is_moving = true;
    piece->error = lam_gpu_queue(buffer, lane_of(piece), &piece->part,
                                 (uintptr_t)lam_gpu_area(lane_of(piece)), piece->state != READ);
}

static void start_writing(struct piece *piece)
{
    piece->state = WRITTEN;
    if (lam_gpu_reach(piece->writer, &piece->part) == LAM_GPU_REACHED)
        start_copy(piece, piece->writer);
}

/* Afterwards the piece is FREE, or READ and ready. */
static void finish(struct piece *piece)
{
    if (piece->state == COLLECTING)
        start_writing(piece);
    if (piece->is_moving) {
        int error = lam_gpu->wait(piece->device, lane_of(piece));
        piece->error = piece->error ? piece->error : error;
        piece->is_moving = false;
    }
    if (piece->state != WRITTEN)
        return;
    if (piece->error)
        lam_gpu_fail(piece->writer, lam_gpu_part_start(&piece->part),
                     lam_gpu->explain(piece->error));
    piece->state = FREE;
}

static void release(struct piece *piece)
{
    finish(piece);
    piece->state = FREE;
}

static struct piece *take_piece(void)
{
    struct piece *best = pieces;
    EACH_PIECE(piece)
    if (best->state != FREE && (piece->state == FREE || piece->last_use < best->last_use))
        best = piece;
    release(best);
    return best;
}

int lam_gpu_idle_lane(void)
{
    return lane_of(take_piece());
}

/* A piece that stands for a part, and is in no lane. */
static struct piece describe(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part)
{
    const struct lam_gpu_argument *argument =
        part->program ? lam_gpu_argument_at(buffer, lam_gpu_part_start(part)) : NULL;
    return (struct piece){.last_use = ++uses,
                          .serial = buffer->serial,
                          .part = *part,
                          .low = argument ? argument->bounds.low : 0,
                          .high = argument ? argument->bounds.high : UINTPTR_MAX,
                          .allocation = buffer->allocation.id};
}

static bool in_one_stream(const struct piece *one, const struct piece *other)
{
    return one->serial == other->serial && one->part.base == other->part.base;
}

static struct lam_range addresses_of(const struct piece *piece)
{
    if (piece->part.program)
        return (struct lam_range){(int64_t)piece->low, (int64_t)LAM_MIN(piece->high, INT64_MAX),
                                  true};
    return (struct lam_range){piece->part.position + piece->stale_bytes, end_of(&piece->part),
                              true};
}

static bool may_overlap(const struct piece *one, const struct piece *other)
{
    if (one->part.program && in_one_stream(one, other))
        return one->part.position < end_of(&other->part) &&
               other->part.position < end_of(&one->part);
    struct lam_range left = addresses_of(one), right = addresses_of(other);
    return left.low < right.high && right.low < left.high;
}

void lam_gpu_make_way(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part,
                      bool writes)
{
    struct piece wanted = describe(buffer, part);
    EACH_PIECE(piece)
    {
        if (piece->state == FREE || (piece->state == READ && !writes) ||
            !may_overlap(piece, &wanted))
            continue;
        /* An update in place writes behind its reads, and keeps what lies ahead. */
        if (piece->state == READ && !piece->part.program && !part->program)
            piece->stale_bytes = LAM_MIN(end_of(part) - piece->part.position, piece->part.bytes);
        else
            release(piece);
    }
}

/* Reading */

static struct piece *find_read(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part)
{
    EACH_PIECE(piece)
    if (piece->state == READ && piece->serial == buffer->serial && piece->part.base == part->base &&
        piece->part.position + piece->stale_bytes <= part->position &&
        part->position < end_of(&piece->part))
        return piece;
    return NULL;
}

/* The position up to which the stream of a part that has been reached is sure to exist. */
static int64_t known_end(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part)
{
    const struct lam_gpu_argument *argument = lam_gpu_argument_at(buffer, lam_gpu_part_start(part));
    int64_t end = 0;
    if (argument && !part->program)
        end = (int64_t)LAM_MIN(argument->bounds.high, buffer->allocation.end);
    else if (argument && argument->bounds.base == part->base)
        end = argument->bounds.bytes;
    return LAM_MAX(end, end_of(part));
}

static struct piece *start_reading(struct lam_gpu_buffer *buffer, struct lam_gpu_part part,
                                   int64_t end)
{
    part.bytes = LAM_MIN(LAM_MIN(part.bytes, lam_gpu_settings.piece_bytes), end - part.position);
    /* These two may write for the same buffer, and so turn it to another device. */
    lam_gpu_make_way(buffer, &part, false);
    struct piece *piece = take_piece();
    if (lam_gpu_reach(buffer, &part) != LAM_GPU_REACHED)
        return NULL;
    *piece = describe(buffer, &part);
    piece->state = READ;
    start_copy(piece, buffer);
    return piece;
}

/* Reads the start of a part, and returns how many bytes that was; or 0 if it has failed. */
static int64_t read_some(struct lam_gpu_buffer *buffer, struct lam_gpu_part part, int64_t end,
                         char *to)
{
    struct lam_gpu_part wanted = part;
    wanted.bytes = LAM_MAX(part.bytes, FIRST_READ_BYTES);
    struct piece *piece = find_read(buffer, &part);
    if (!piece && !(piece = start_reading(buffer, wanted, end)))
        return 0;
    piece->last_use = ++uses;
    wanted.position = end_of(&piece->part);
    wanted.bytes = 2 * piece->part.bytes;
    if (wanted.position < end && !find_read(buffer, &wanted))
        start_reading(buffer, wanted, end);
    finish(piece);
    if (piece->error) {
        lam_gpu_fail(buffer, lam_gpu_part_start(&part), lam_gpu->explain(piece->error));
        piece->state = FREE;
        return 0;
    }
    int64_t skipped = part.position - piece->part.position;
    int64_t bytes = LAM_MIN(part.bytes, piece->part.bytes - skipped);
    lam_copy(to, lam_gpu_area(lane_of(piece)) + skipped, (size_t)bytes);
    return bytes;
}

static void read_all(struct lam_gpu_buffer *buffer, struct lam_gpu_part part, char *to)
{
    int64_t end = known_end(buffer, &part), bytes;
    while (part.bytes > 0 && (bytes = read_some(buffer, part, end, to)) > 0) {
        to += bytes;
        part.position += bytes;
        part.bytes -= bytes;
    }
    memset(to, 0, (size_t)part.bytes);
}

void lam_gpu_pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                  size_t bytes)
{
    struct lam_gpu_buffer *buffer = lam_gpu_buffer_of(layout);
    struct lam_gpu_part part = lam_gpu_part_of(buffer, base, offset, bytes);
    pthread_mutex_lock(&lam_gpu_mutex);
    enum lam_gpu_reach reach = lam_gpu_reach(buffer, &part);
    if (reach == LAM_GPU_REACHED)
        read_all(buffer, part, to);
    pthread_mutex_unlock(&lam_gpu_mutex);
    if (reach == LAM_GPU_NOT_NEEDED)
        lam_program_pack(buffer->program, base, (int64_t)offset, to, (int64_t)bytes);
    else if (reach == LAM_GPU_LOST)
        memset(to, 0, bytes);
}

void lam_gpu_forget_reads(void)
{
    pthread_mutex_lock(&lam_gpu_mutex);
    EACH_PIECE(piece)
    if (piece->state == READ)
        release(piece);
    pthread_mutex_unlock(&lam_gpu_mutex);
}

/* Writing */

/* The piece that `next` continues, or else a new one like it. */
static struct piece *collector_for(const struct piece *next)
{
    EACH_PIECE(piece)
    if (piece->state == COLLECTING && in_one_stream(piece, next) &&
        piece->allocation == next->allocation && end_of(&piece->part) == next->part.position)
        return piece;
    struct piece *piece = take_piece();
    *piece = *next;
    piece->part.bytes = 0;
    return piece;
}

static void write_all(struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part,
                      const char *from)
{
    struct piece rest = describe(buffer, part);
    rest.state = COLLECTING;
    rest.writer = buffer;
    lam_gpu_make_way(buffer, part, true);
    while (rest.part.bytes > 0) {
        struct piece *piece = collector_for(&rest);
        int64_t bytes = LAM_MIN(rest.part.bytes, lam_gpu_settings.piece_bytes - piece->part.bytes);
        lam_copy(lam_gpu_area(lane_of(piece)) + piece->part.bytes, from, (size_t)bytes);
        piece->part.bytes += bytes;
        piece->last_use = ++uses;
        if (piece->part.bytes == lam_gpu_settings.piece_bytes)
            start_writing(piece);
        from += bytes;
        rest.part.position += bytes;
        rest.part.bytes -= bytes;
    }
}

void lam_gpu_unpack(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                    size_t bytes)
{
    struct lam_gpu_buffer *buffer = lam_gpu_buffer_of(layout);
    struct lam_gpu_part part = lam_gpu_part_of(buffer, base, offset, bytes);
    pthread_mutex_lock(&lam_gpu_mutex);
    enum lam_gpu_reach reach = lam_gpu_reach(buffer, &part);
    if (reach == LAM_GPU_REACHED)
        write_all(buffer, &part, from);
    pthread_mutex_unlock(&lam_gpu_mutex);
    if (reach == LAM_GPU_NOT_NEEDED)
        lam_program_unpack(buffer->program, base, (int64_t)offset, from, (int64_t)bytes);
}

void lam_gpu_settle(const struct lam_gpu_buffer *buffer)
{
    pthread_mutex_lock(&lam_gpu_mutex);
    EACH_PIECE(piece)
    if (piece->state == COLLECTING && (!buffer || piece->serial == buffer->serial))
        start_writing(piece);
    EACH_PIECE(piece)
    if (!buffer || piece->serial == buffer->serial)
        finish(piece);
    pthread_mutex_unlock(&lam_gpu_mutex);
}
