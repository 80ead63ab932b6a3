/* The kernel copy. */
#include "rpi/shm/direct.h"

#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "rpi/transport/data.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel moves less than 2 GiB in a call, and the wait for a last piece must be short. */
enum { LARGEST_PIECE_BYTES = 512 << 10 };

/* A region's words. A pid means something only in its namespace, whose id stands above it. It may
 * also have passed to a new process, so each use checks that the process holds the region's mark.
 */
enum { PROCESS, ADDRESS, MARK_ADDRESS, MARK };
enum { NAMESPACE_SHIFT = 32 };

/* A reader that waits for its helper yields so often, and then sleeps between looks at the helper.
 */
enum { YIELDS_FOR_HELP = 2000, HELP_CHECK_US = 1000 };

void lam_direct_start(struct lam_direct *direct, enum lam_direct_use use, bool crowded)
{
    const char *preloaded = getenv("LD_PRELOAD");
    uint32_t space = (uint32_t)lam_namespace_id("pid");
    *direct = (struct lam_direct){
        /* Without /proc there is no namespace id, and nothing tells whose pids are ours. */
        .allowed = use != LAM_DIRECT_NEVER && space != 0,
        .forced = use == LAM_DIRECT_ALWAYS,
        /* Crowded ranks prefer the kernel, since cells cost the sender a second turn on a core. */
        .tuned = use == LAM_DIRECT_IF_FASTER && !crowded,
        /* Valgrind takes what another process has written for uninitialised. */
        .takes_help = !(preloaded && strstr(preloaded, "vgpreload")),
        .process = (uint64_t)space << NAMESPACE_SHIFT | (uint64_t)getpid(),
        .mark = lam_random(),
    };
}

void lam_direct_describe(const struct lam_direct *direct, const void *base,
                         struct lam_rpi_region *region)
{
    *region = (struct lam_rpi_region){{[PROCESS] = direct->process,
                                       [ADDRESS] = (uintptr_t)base,
                                       [MARK_ADDRESS] = (uintptr_t)&direct->mark,
                                       [MARK] = direct->mark}};
}

static bool is_in_our_namespace(const struct lam_direct *direct,
                                const struct lam_rpi_region *region)
{
    return region->words[PROCESS] >> NAMESPACE_SHIFT == direct->process >> NAMESPACE_SHIFT;
}

static pid_t pid_of(const struct lam_rpi_region *region)
{
    return (pid_t)(region->words[PROCESS] & UINT32_MAX);
}

static struct iovec span(uint64_t address, uint64_t bytes)
{
    return (struct iovec){(void *)(uintptr_t)address,
                          bytes}; /* NOLINT(performance-no-int-to-ptr) */
}

/* Reads some of a region, and the mark with it.  */
static bool read_marked(const struct lam_rpi_region *region, uint64_t at, char *to, uint64_t bytes)
{
    uint64_t mark = 0;
    struct iovec here[] = {{&mark, sizeof mark}, {to, bytes}},
                 there[] = {span(region->words[MARK_ADDRESS], sizeof mark),
                            span(region->words[ADDRESS] + at, bytes)};
    return process_vm_readv(pid_of(region), here, 2, there, 2, 0) ==
               (ssize_t)(sizeof mark + bytes) &&
           mark == region->words[MARK];
}

static bool owner_is_reachable(const struct lam_rpi_region *region)
{
    return read_marked(region, 0, NULL, 0);
}

/* Half of the message in whole pages, so that each side can take a share. */
static uint64_t piece_bytes(uint64_t bytes)
{
    return LAM_MIN((bytes / 2 + 4096) / 4096 * 4096, (uint64_t)LARGEST_PIECE_BYTES);
}

/* The reader takes pieces from the front and its helper from the back, so that a program which
 * sends the same buffer again finds each half in the same core's cache. */
static bool take_piece(struct lam_shared_copy *copy)
{
    /* Pairs with the release in read_with_help(): whoever has a piece sees the rest of `copy`. */
    return atomic_load_explicit(&copy->unclaimed, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&copy->unclaimed, 1, memory_order_acquire) > 0;
}

bool lam_direct_help(struct lam_shared_copy *copy)
{
    if (!take_piece(copy))
        return false;
    uint64_t piece = piece_bytes(copy->bytes);
    uint32_t helped = atomic_load_explicit(&copy->helped, memory_order_relaxed);
    uint64_t at = ((copy->bytes - 1) / piece - helped) * piece;
    struct iovec here = span(copy->from + at, LAM_MIN(piece, copy->bytes - at)),
                 there = span(copy->to.words[ADDRESS] + at, here.iov_len);
    if (!owner_is_reachable(&copy->to) ||
        process_vm_writev(pid_of(&copy->to), &here, 1, &there, 1, 0) != (ssize_t)here.iov_len)
        copy->help_failed = true;
    /* Pairs with the acquire in await_help(). */
    atomic_store_explicit(&copy->helped, helped + 1, memory_order_release);
    return true;
}

/* Waits until the helper has written its pieces, and returns whether it has done so well. Until it
 * has finished or died, it may write to the receiver's buffer.
 *
 * A helper that has become unreachable may still be at work, so after any failure `copy` must not
 * be used again. The message's cells come after that work, and the receive lasts until they do. */
static bool await_help(struct lam_shared_copy *copy, const struct lam_rpi_region *helper,
                       uint32_t pieces)
{
    for (unsigned turn = 1; atomic_load_explicit(&copy->helped, memory_order_acquire) < pieces;
         turn++) {
        if (turn < YIELDS_FOR_HELP) {
            sched_yield();
            continue;
        }
        usleep(HELP_CHECK_US);
        if (!owner_is_reachable(helper))
            return false;
    }
    return !copy->help_failed;
}

static bool read_piece(const struct lam_rpi_region *region, char *to, uint64_t bytes, uint64_t at,
                       uint64_t piece)
{
    return read_marked(region, at, to + at, LAM_MIN(piece, bytes - at));
}

static bool read_alone(const struct lam_rpi_region *region, char *to, uint64_t bytes)
{
    for (uint64_t at = 0; at < bytes; at += LARGEST_PIECE_BYTES)
        if (!read_piece(region, to, bytes, at, LARGEST_PIECE_BYTES))
            return false;
    return true;
}

static bool read_with_help(struct lam_direct *direct, struct lam_shared_copy *copy,
                           const struct lam_rpi_region *region, char *to, uint64_t bytes)
{
    uint64_t piece = piece_bytes(bytes);
    uint32_t pieces = (uint32_t)((bytes - 1) / piece + 1);
    lam_direct_describe(direct, to, &copy->to);
    copy->from = region->words[ADDRESS];
    copy->bytes = bytes;
    atomic_store_explicit(&copy->helped, 0, memory_order_relaxed);
    /* The first piece is the reader's. */
    atomic_store_explicit(&copy->unclaimed, (int32_t)pieces - 1, memory_order_release);

    /* After a failure the reader still claims pieces, so that none is left for the helper to find
     * later. */
    bool succeeded = true;
    uint32_t claimed = 0;
    do {
        succeeded = succeeded && read_piece(region, to, bytes, claimed * piece, piece);
        claimed++;
    } while (claimed < pieces && take_piece(copy));

    if (claimed < pieces && !await_help(copy, region, pieces - claimed)) {
        direct->takes_help = false;
        return false;
    }
    return succeeded;
}

static bool read_all(struct lam_direct *direct, struct lam_shared_copy *copy,
                     const struct lam_rpi_region *region, void *to, uint64_t bytes, bool ask_help)
{
    if (ask_help && direct->takes_help && bytes > piece_bytes(bytes))
        return read_with_help(direct, copy, region, to, bytes);
    return read_alone(region, to, bytes);
}

bool lam_direct_read(struct lam_direct *direct, struct lam_shared_copy *copy,
                     const struct lam_rpi_region *region, void *to, uint64_t bytes, bool ask_help)
{
    if (!direct->allowed || !is_in_our_namespace(direct, region))
        return false;
    /* The kernel copies with `rep movsb`. A stall would also mislead the tuner. */
    if (!direct->forced && lam_string_copy_stalls((uintptr_t)to, region->words[ADDRESS]))
        return false;
    if (!direct->tuned)
        return read_all(direct, copy, region, to, bytes, ask_help);
    int64_t start_ns = lam_clock_ns();
    bool done = lam_tuner_choose_kernel(&direct->tuner) &&
                read_all(direct, copy, region, to, bytes, ask_help);
    if (done)
        lam_tuner_note_kernel(&direct->tuner, bytes, lam_clock_ns() - start_ns);
    else
        lam_tuner_expect_cells(&direct->tuner, bytes, start_ns);
    return done;
}
