/* One rank's own reads and writes.
 *
 * A write touches only the view's bytes, with a call for each piece of the file, so it
 * cannot undo another rank's. A read of small pieces takes the holes along, and drops them
 * (sieving). Memory in large pieces is passed as a vector, and in small ones is packed first. */
#include "libmpi/io/disk.h"

#include "libmpi/io/locking.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    STAGE_BYTES = 256 << 10,
    /* Copying this much takes about as long as a system call. */
    SIEVED_BYTES = 8 << 10,
    VECTOR_PARTS = 256,
    VECTORED_BYTES = 1 << 10,
};

/* A node may end a read at the size that it has cached. */
static bool has_grown(const struct lam_file *file, int64_t end, int *failure)
{
    int64_t size = 0;
    if (file->caching == LAM_CACHE_COHERENT)
        return false;
    *failure = lam_caching_true_size(file->descriptor, &size);
    return size > end;
}

static int64_t move_vector(const struct lam_file *file, bool writing, struct iovec *parts,
                           int count, int64_t offset, int *failure)
{
    int descriptor = file->descriptor;
    int64_t moved = 0, doubted_end = -1;
    while (count > 0) {
        ssize_t done = writing ? pwritev(descriptor, parts, count, offset + moved)
                               : preadv(descriptor, parts, count, offset + moved);
        if (done < 0 && errno == EINTR)
            continue;
        if (done == 0 && !writing && doubted_end != offset + moved) {
            doubted_end = offset + moved;
            if (has_grown(file, doubted_end, failure))
                continue;
        }
        if (done < 0 || (done == 0 && writing))
            *failure = done < 0 ? errno : EIO;
        if (done <= 0)
            break;
        moved += done;
        for (; count > 0 && (size_t)done >= parts->iov_len; parts++, count--)
            done -= (ssize_t)parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - (size_t)done};
    }
    return moved;
}

int64_t lam_disk_move(const struct lam_file *file, bool writing, void *memory, struct lam_span span,
                      int *failure)
{
    struct iovec whole = {memory, (size_t)span.bytes};
    return move_vector(file, writing, &whole, span.bytes > 0, span.offset, failure);
}

struct mover {
    struct lam_io *access;
    struct lam_data data;
    struct lam_view_iterator iterator;
    char *stage; /* NULL until it is needed. */
};

static char *stage_of(struct mover *mover)
{
    if (!mover->stage)
        mover->stage = lam_reallocate(NULL, STAGE_BYTES, 1);
    return mover->stage;
}

/* Lists the memory of the next bytes, up to `*bytes`, and leaves there how many it has listed. */
static int list_memory(const struct mover *mover, struct iovec *parts, int64_t *bytes)
{
    const struct lam_io *access = mover->access;
    if (!mover->data.layout) {
        parts[0] = (struct iovec){(char *)mover->data.base + access->moved, (size_t)*bytes};
        return 1;
    }
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, lam_type_program(access->buffer.type), access->moved);
    int64_t listed = 0;
    int count = 0;
    for (; count < VECTOR_PARTS && listed < *bytes; count++) {
        struct lam_span span = lam_cursor_next(&cursor, *bytes - listed);
        parts[count] =
            (struct iovec){lam_address_plus(access->buffer.base, span.offset), (size_t)span.bytes};
        listed += span.bytes;
    }
    *bytes = listed;
    return count;
}

/* Each of these two moves some data, and returns false if the access ends there. */

static bool move_piece(struct mover *mover)
{
    struct lam_io *access = mover->access;
    struct lam_span span = mover->iterator.piece;
    struct iovec parts[VECTOR_PARTS];
    int count = list_memory(mover, parts, &span.bytes);
    int64_t moved;
    if ((count == 1 || span.bytes / count >= VECTORED_BYTES) && !lam_data_device(&mover->data)) {
        moved =
            move_vector(access->file, access->writing, parts, count, span.offset, &access->failure);
    } else {
        char *stage = stage_of(mover);
        span.bytes = LAM_MIN(mover->iterator.piece.bytes, STAGE_BYTES);
        if (access->writing)
            lam_data_read(&mover->data, (uint64_t)access->moved, stage, (size_t)span.bytes);
        moved = lam_disk_move(access->file, access->writing, stage, span, &access->failure);
        if (!access->writing)
            lam_data_write(&mover->data, (uint64_t)access->moved, stage, (size_t)moved);
    }
    access->moved += moved;
    lam_view_iterator_advance(&mover->iterator, moved);
    return moved == span.bytes;
}

static bool joins_sieve(struct lam_span sieve, struct lam_span piece)
{
    int64_t hole = piece.offset - (sieve.offset + sieve.bytes);
    return piece.bytes > 0 && piece.bytes <= SIEVED_BYTES && hole >= 0 && hole <= SIEVED_BYTES &&
           sieve.bytes + hole + piece.bytes <= STAGE_BYTES;
}

static bool read_through_sieve(struct mover *mover)
{
    struct lam_io *access = mover->access;
    struct lam_view_iterator probe = mover->iterator;
    struct lam_span sieve = {probe.piece.offset, 0};
    int pieces = 0;
    for (; joins_sieve(sieve, probe.piece); pieces++) {
        sieve.bytes = probe.piece.offset + probe.piece.bytes - sieve.offset;
        lam_view_iterator_advance(&probe, probe.piece.bytes);
    }
    char *stage = stage_of(mover);
    int64_t got = lam_disk_move(access->file, false, stage, sieve, &access->failure);

    /* The pieces close up within the stage, and then go to the user in one unpacking. */
    int64_t kept = 0;
    for (; pieces > 0 && mover->iterator.piece.offset - sieve.offset < got; pieces--) {
        int64_t at = mover->iterator.piece.offset - sieve.offset;
        int64_t bytes = LAM_MIN(mover->iterator.piece.bytes, got - at);
        memmove(stage + kept, stage + at, (size_t)bytes);
        kept += bytes;
        lam_view_iterator_advance(&mover->iterator, bytes);
    }
    lam_data_write(&mover->data, (uint64_t)access->moved, stage, (size_t)kept);
    access->moved += kept;
    return got == sieve.bytes;
}

static int move_all(void *subject)
{
    struct lam_io *access = subject;
    access->moved = access->failure = 0;
    struct mover mover = {.access = access, .data = lam_buffer_data(access->buffer)};
    struct lam_view_iterator *iterator = &mover.iterator;
    lam_view_iterator_start(iterator, &access->file->view, access->position,
                            (int64_t)mover.data.bytes);
    for (bool goes_on = true; goes_on && iterator->piece.bytes > 0;) {
        bool sieves = !access->writing && iterator->piece.bytes <= SIEVED_BYTES &&
                      joins_sieve(iterator->piece, iterator->ahead);
        goes_on = sieves ? read_through_sieve(&mover) : move_piece(&mover);
    }
    free(mover.stage);
    return access->failure;
}

void lam_disk_access(struct lam_io *access)
{
    struct lam_file *file = access->file;
    int64_t bytes = lam_buffer_bytes(access->buffer);
    if (!lam_file_may_need_locks(file) || bytes == 0) {
        move_all(access);
        return;
    }
    struct lam_span cover = lam_file_view_cover(&file->view, access->position, bytes);
    access->failure = lam_file_access_locked(
        file, (struct lam_locked_access){access->writing, cover, move_all, access});
}

struct reservation {
    const struct lam_file *file;
    int64_t bytes;
};

/* Writes back what the file has, which fills any holes, and then zeros. */
static int reserve_by_writing(void *subject)
{
    const struct reservation *wanted = subject;
    int64_t size;
    int cause = lam_caching_true_size(wanted->file->descriptor, &size);
    if (cause)
        return cause;
    char *stage = lam_reallocate(NULL, STAGE_BYTES, 1);
    int64_t at = wanted->file->amode & MPI_MODE_WRONLY ? size : 0;
    while (at < wanted->bytes && !cause) {
        struct lam_span span = {at, LAM_MIN(wanted->bytes - at, STAGE_BYTES)};
        int64_t kept = at < size ? lam_disk_move(wanted->file, false, stage, span, &cause) : 0;
        memset(stage + kept, 0, (size_t)(span.bytes - kept));
        if (!cause)
            at += lam_disk_move(wanted->file, true, stage, span, &cause);
    }
    free(stage);
    return cause;
}

/* Where the file system cannot reserve, posix_fallocate() would make a call for each block, which
 * is a round trip to a server, and would fail on a file that is open only for writing. */
int lam_disk_reserve(struct lam_file *file, int64_t bytes)
{
    if (bytes == 0 || TEMP_FAILURE_RETRY(fallocate(file->descriptor, 0, 0, bytes)) == 0)
        return 0;
    if (errno != EOPNOTSUPP)
        return errno;
    return lam_file_access_locked(
        file, (struct lam_locked_access){
                  true, {0, bytes}, reserve_by_writing, &(struct reservation){file, bytes}});
}
