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

struct lam_tuner lam_direct_tuner;

static bool allowed, forced, compares, takes_help;
static uint64_t own_process, own_mark;

void lam_direct_start(enum lam_direct_use use, bool crowded)
{
    /* Valgrind takes what another process has written for uninitialised. */
    const char *preloaded = getenv("LD_PRELOAD");
    takes_help = !(preloaded && strstr(preloaded, "vgpreload"));
    allowed = use != LAM_DIRECT_NEVER;
    forced = use == LAM_DIRECT_ALWAYS;
    /* Crowded ranks prefer the kernel, since cells cost the sender a second turn on a core. */
    compares = use == LAM_DIRECT_IF_FASTER && !crowded;
    own_process = (uint64_t)lam_namespace_id("pid") << NAMESPACE_SHIFT | (uint64_t)getpid();
    own_mark = lam_random();
    /* Without /proc, nothing tells whose pids are ours. */
    allowed &= own_process >> NAMESPACE_SHIFT != 0;
}

bool lam_direct_allowed(void)
{
    return allowed;
}

void lam_direct_describe(const void *base, struct lam_rpi_region *region)
{
    *region = (struct lam_rpi_region){{[PROCESS] = own_process,
                                       [ADDRESS] = (uintptr_t)base,
                                       [MARK_ADDRESS] = (uintptr_t)&own_mark,
                                       [MARK] = own_mark}};
}

static bool is_in_our_namespace(const struct lam_rpi_region *region)
{
    return region->words[PROCESS] >> NAMESPACE_SHIFT == own_process >> NAMESPACE_SHIFT;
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

/* Reads some of a region, and the mark with it. With no bytes, it tells whether the owner lives. */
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

static uint64_t piece_bytes(uint64_t bytes)
{
    return LAM_MIN((bytes / 2 + 4096) / 4096 * 4096, (uint64_t)LARGEST_PIECE_BYTES);
}

/* The reader takes pieces from the front and its helper from the back, so that a program which
 * sends the same buffer again finds each half in the same core's cache. */
static bool take_piece(struct lam_shared_copy *copy)
{
    /* Pairs with the release in read_all(): whoever has a piece sees the rest of `copy`. */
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
    if (!read_marked(&copy->to, 0, NULL, 0) ||
        process_vm_writev(pid_of(&copy->to), &here, 1, &there, 1, 0) != (ssize_t)here.iov_len)
        copy->help_failed = true;
    /* Pairs with the acquire in await_help(). */
    atomic_store_explicit(&copy->helped, helped + 1, memory_order_release);
    return true;
}

/* Until the helper has finished or died, it may write to the receiver's buffer. */
static bool await_help(struct lam_shared_copy *copy, const struct lam_rpi_region *helper,
                       uint32_t pieces)
{
    for (unsigned turn = 1; atomic_load_explicit(&copy->helped, memory_order_acquire) < pieces;
         turn++) {
        if (turn < 2000)
            sched_yield();
        else if (usleep(1000), !read_marked(helper, 0, NULL, 0))
            /* It may only be out of our reach, and still at work, so `copy` cannot be used again.
             * Its cells come after that work, and the receive lasts until they do. */
            return takes_help = false;
    }
    takes_help &= !copy->help_failed;
    return !copy->help_failed;
}

static bool read_all(struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool ask_help)
{
    ask_help &= takes_help;
    uint64_t piece = ask_help ? piece_bytes(bytes) : LARGEST_PIECE_BYTES, at = 0;
    uint32_t left = (uint32_t)((bytes - 1) / piece + 1);
    bool shared = ask_help && left > 1, sound = true;
    if (shared) {
        lam_direct_describe(to, &copy->to);
        copy->from = region->words[ADDRESS];
        copy->bytes = bytes;
        atomic_store_explicit(&copy->helped, 0, memory_order_relaxed);
        atomic_store_explicit(&copy->unclaimed, (int32_t)left - 1, memory_order_release);
    }
    do {
        uint64_t count = LAM_MIN(piece, bytes - at);
        sound = sound && read_marked(region, at, (char *)to + at, count);
        at += count;
    } while (--left > 0 && (!shared || take_piece(copy)));
    return (left == 0 || await_help(copy, region, left)) && sound;
}

bool lam_direct_read(struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool ask_help)
{
    if (!allowed || !is_in_our_namespace(region))
        return false;
    /* The kernel copies with `rep movsb`. A stall would also mislead the prices. */
    if (!forced && lam_string_copy_stalls((uintptr_t)to, region->words[ADDRESS]))
        return false;
    if (!compares)
        return read_all(copy, region, to, bytes, ask_help);
    struct lam_tuner *prices = &lam_direct_tuner;
    int64_t start_ns = lam_clock_ns();
    bool done = lam_tuner_choose_kernel(prices) && read_all(copy, region, to, bytes, ask_help);
    if (done)
        lam_tuner_note_kernel(prices, bytes, lam_clock_ns() - start_ns);
    else
        lam_tuner_expect_cells(prices, bytes, start_ns);
    return done;
}
