/* Saves and restores shared windows. A rank's file has the start that all files of a checkpoint
 * have, and then the memory of each window that it is the first rank of, with holes for zeros. Its
 * checksum is in the rank's image. */
#include "libmpi/cr/shared_windows.h"

#include "liblam/protocol/checkpoint.h"
#include "liblam/rank/moving.h"
#include "liblam/util/checksum.h"
#include "liblam/util/segment.h"
#include "liblam/util/system.h"
#include "libmpi/rma/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10, MOST_WINDOWS = 1 << 16 };

/* A segment in which a rank tells its node of the segments that it has made. */
struct catalogue {
    size_t count;
    struct listed_window {
        uint64_t context;
        int64_t ticket;
    } windows[MOST_WINDOWS];
};

static struct catalogue *own_catalogue;
static uint64_t saved_checksum;
static char piece[PIECE_BYTES];

static const struct lam_target *first_of(const struct lam_win *win)
{
    const struct lam_target *first = win->targets;
    while (!first->mapped)
        first++;
    return first;
}

static bool is_ours(const struct lam_win *win)
{
    return win->in_segment && win->memory && first_of(win) == win->self;
}

static bool has_any(void)
{
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (is_ours(win))
            return true;
    return false;
}

static size_t segment_bytes(const struct lam_win *win)
{
    return win->memory_bytes + LAM_SEGMENT_MARK_BYTES;
}

struct lam_image_range *lam_shared_windows_list(size_t spare, size_t *count)
{
    struct lam_image_range *ranges = lam_allocate(spare, sizeof *ranges);
    *count = 0;
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN) {
        if (!win->in_segment || !win->memory)
            continue;
        ranges = lam_reallocate(ranges, *count + 1 + spare, sizeof *ranges);
        ranges[(*count)++] = (struct lam_image_range){win->memory, segment_bytes(win)};
    }
    return ranges;
}

static bool is_zero(const char *bytes, size_t count)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, count - 1) == 0;
}

static int write_window(int file, const struct lam_win *win)
{
    for (size_t at = 0; at < win->memory_bytes; at += PIECE_BYTES) {
        const char *bytes = (const char *)win->memory + at;
        size_t count = LAM_MIN(win->memory_bytes - at, (size_t)PIECE_BYTES);
        saved_checksum = XXH64(bytes, count, saved_checksum);
        if (is_zero(bytes, count) ? lseek(file, (off_t)count, SEEK_CUR) < 0
                                  : lam_write_all(file, bytes, count) < 0)
            return -1;
    }
    return 0;
}

int lam_shared_windows_save(const char *checkpoint, struct lam_error *error)
{
    if (!has_any())
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, LAM_CR_WINDOWS_PATH, checkpoint, lam_self->name.rank);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int rc = file < 0 ? -1 : lam_write_all(file, LAM_STORED_MAGIC, LAM_STORED_MAGIC_BYTES);
    saved_checksum = 0;
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (rc == 0 && is_ours(win))
            rc = write_window(file, win);
    if (rc < 0 || ftruncate(file, lseek(file, 0, SEEK_CUR)) < 0 || fsync(file) < 0)
        rc = lam_error_errno(error, "cannot write %s", path);
    if (file >= 0)
        close(file);
    return rc;
}

static int move_into_place(const struct lam_win *win, void *segment, struct lam_error *error)
{
    size_t bytes = segment_bytes(win);
    if (mremap(segment, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, win->memory) == MAP_FAILED)
        return lam_error_errno(error, "cannot map a shared window at its old address");
    return 0;
}

/* What cannot be read shows in the checksum. */
static int load_window(int file, const struct lam_win *win, uint64_t *checksum,
                       struct lam_error *error)
{
    struct listed_window *listing = &own_catalogue->windows[own_catalogue->count++];
    listing->context = win->comm->context;
    char *memory = lam_segment_create(win->memory_bytes, &listing->ticket, NULL, error);
    if (!memory)
        return -1;
    for (size_t at = 0; at < win->memory_bytes; at += PIECE_BYTES) {
        ssize_t count = read(file, piece, LAM_MIN(win->memory_bytes - at, (size_t)PIECE_BYTES));
        if (count <= 0)
            break;
        *checksum = XXH64(piece, (size_t)count, *checksum);
        if (!is_zero(piece, (size_t)count))
            memcpy(memory + at, piece, (size_t)count);
    }
    return move_into_place(win, memory, error);
}

static int load_file(const char *checkpoint, struct lam_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, LAM_CR_WINDOWS_PATH, checkpoint, lam_self->name.rank);
    int file = open(path, O_RDONLY | O_CLOEXEC), rc = 0;
    if (file < 0) {
        lam_error_errno(error, "cannot read %s", path);
        return LAM_WINDOWS_DAMAGED;
    }
    lseek(file, LAM_STORED_MAGIC_BYTES, SEEK_SET);
    uint64_t checksum = 0;
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (rc == 0 && is_ours(win))
            rc = load_window(file, win, &checksum, error);
    close(file);
    if (rc < 0 || checksum == saved_checksum)
        return rc;
    lam_error_set(error, "%s is damaged or truncated: its checksum is wrong", path);
    return LAM_WINDOWS_DAMAGED;
}

static int check_together(int rank, struct lam_error *error)
{
    if (lam_runtime_node_of(rank) == lam_self->node)
        return 0;
    return lam_error_set(error,
                         "it has shared a window with rank %d, so the two must be on one node, "
                         "and not on n%d and n%d",
                         rank, lam_self->node, lam_runtime_node_of(rank));
}

int lam_shared_windows_check_rpi(struct lam_error *error)
{
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (win->in_segment && win->direct && !lam_engine.shared_memory)
            return lam_error_set(error, "it has a window that was made under cr_together, and so "
                                        "needs an RPI with shared memory");
    return 0;
}

int lam_shared_windows_load(const char *checkpoint, struct lam_error *error)
{
    for (int rank = 0; rank < lam_self->size; rank++)
        if (lam_win_was_shared_with(rank) && check_together(rank, error) < 0)
            return -1;
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (win->in_segment && check_together(first_of(win)->process, error) < 0)
            return -1;
    if (!has_any())
        return 0;
    int64_t ticket;
    own_catalogue = lam_segment_create(sizeof *own_catalogue, &ticket, NULL, error);
    if (!own_catalogue)
        return -1;
    *lam_runtime_ticket_of(lam_self->name.rank) = ticket;
    return load_file(checkpoint, error);
}

static int attach(const struct lam_win *win, struct lam_error *error)
{
    const struct catalogue *catalogue = lam_segment_attach(
        *lam_runtime_ticket_of(first_of(win)->process), sizeof *catalogue, error);
    if (!catalogue)
        return -1;
    size_t index = 0;
    while (index < catalogue->count && catalogue->windows[index].context != win->comm->context)
        index++;
    int64_t ticket = index < catalogue->count ? catalogue->windows[index].ticket : -1;
    shmdt(catalogue);
    assert(ticket >= 0); /* No image is taken while a shared window is made or freed. */
    void *segment = lam_segment_attach(ticket, win->memory_bytes, error);
    return segment ? move_into_place(win, segment, error) : -1;
}

int lam_shared_windows_attach(struct lam_error *error)
{
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        if (win->in_segment && win->memory && !is_ours(win) && attach(win, error) < 0)
            return -1;
    return 0;
}

void lam_shared_windows_settle(void)
{
    if (own_catalogue)
        shmdt(own_catalogue);
    own_catalogue = NULL;
}
