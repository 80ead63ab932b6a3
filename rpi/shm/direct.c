/* The kernel copy. */
#include "rpi/shm/direct.h"

#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "rpi/transport/data.h"

#include <errno.h>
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

/* A leader that waits for its helper yields so often, and then sleeps between looks at the helper.
 */
enum { YIELDS_FOR_HELP = 2000, HELP_CHECK_US = 1000 };

/* A copy between this process and the start of another's region. */
struct kernel_move {
    const struct lam_rpi_region *there;
    uint64_t here, bytes;
    bool writes;
    bool refused; /* The kernel has said no, and would for any other memory. */
};

void lam_direct_start(struct lam_direct *direct, enum lam_direct_use use, bool crowded)
{
    uint32_t space = (uint32_t)lam_namespace_id("pid");
    *direct = (struct lam_direct){
        /* Without /proc there is no namespace id, and nothing tells whose pids are ours. */
        .allowed = use != LAM_DIRECT_NEVER && space != 0,
        .crowded = crowded,
        .forced = use == LAM_DIRECT_ALWAYS,
        /* Crowded ranks prefer the kernel, since cells cost the sender a second turn on a core. */
        .tuned = use == LAM_DIRECT_IF_FASTER && !crowded,
        /* Valgrind takes what another process has written for uninitialised. */
        .takes_writes = !lam_runs_under_valgrind(),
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

/* Reads some of a region, and the mark with it. */
static bool read_marked(const struct lam_rpi_region *region, uint64_t at, struct iovec to)
{
    uint64_t mark = 0;
    struct iovec here[] = {{&mark, sizeof mark}, to},
                 there[] = {span(region->words[MARK_ADDRESS], sizeof mark),
                            span(region->words[ADDRESS] + at, to.iov_len)};
    return process_vm_readv(pid_of(region), here, 2, there, 2, 0) ==
               (ssize_t)(sizeof mark + to.iov_len) &&
           mark == region->words[MARK];
}

static bool owner_is_reachable(const struct lam_rpi_region *region)
{
    return read_marked(region, 0, span(0, 0));
}

static bool write_marked(const struct lam_rpi_region *region, uint64_t at, struct iovec from)
{
    struct iovec there = span(region->words[ADDRESS] + at, from.iov_len);
    return owner_is_reachable(region) &&
           process_vm_writev(pid_of(region), &from, 1, &there, 1, 0) == (ssize_t)from.iov_len;
}

static bool move_piece(struct kernel_move *move, uint64_t at, uint64_t piece)
{
    struct iovec here = span(move->here + at, LAM_MIN(piece, move->bytes - at));
    errno = 0;
    if (move->writes ? write_marked(move->there, at, here) : read_marked(move->there, at, here))
        return true;
    move->refused = errno == EPERM || errno == EACCES || errno == ENOSYS;
    return false;
}

/* Half of the message in whole pages, so that each side can take a share. */
static uint64_t piece_bytes(uint64_t bytes)
{
    return LAM_MIN((bytes / 2 + 4096) / 4096 * 4096, (uint64_t)LARGEST_PIECE_BYTES);
}

/* The leader takes pieces from the front and its helper from the back, so that a program which
 * sends the same buffer again finds each half in the same core's cache. */
static bool take_piece(struct lam_shared_copy *copy)
{
    /* Pairs with the release in move_with_help(): whoever has a piece sees the rest of `copy`. */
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
    struct kernel_move move = {&copy->leader, copy->helper_address, copy->bytes,
                               copy->helper_writes, false};
    if (!move_piece(&move, at, piece))
        copy->help_failed = true;
    /* Pairs with the acquire in await_help(). */
    atomic_store_explicit(&copy->helped, helped + 1, memory_order_release);
    return true;
}

/* Waits until the helper has moved its pieces, and returns whether it has done so well. Until it
 * has finished or died, it may use the leader's buffer.
 *
 * A helper that has become unreachable may still be at work, so after any failure `copy` is not
 * used again. The helper handles the cells after that work, and the transfer lasts until it has. */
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
        if (!owner_is_reachable(helper)) {
            copy->help_failed = true;
            break;
        }
    }
    return !copy->help_failed;
}

static bool move_alone(struct kernel_move *move)
{
    for (uint64_t at = 0; at < move->bytes; at += LARGEST_PIECE_BYTES)
        if (!move_piece(move, at, LARGEST_PIECE_BYTES))
            return false;
    return true;
}

static bool can_take_help(const struct lam_direct *direct, const struct lam_shared_copy *copy,
                          const struct kernel_move *move)
{
    return (move->writes || direct->takes_writes) && move->bytes > piece_bytes(move->bytes) &&
           !copy->help_failed;
}

/* A helper that does not watch `copy` by itself is told through its `notices`. */
static bool move_with_help(const struct lam_direct *direct, struct lam_shared_copy *copy,
                           struct kernel_move *move, _Atomic uint32_t *notices)
{
    uint64_t piece = piece_bytes(move->bytes);
    uint32_t pieces = (uint32_t)((move->bytes - 1) / piece + 1);
    lam_direct_describe(direct, NULL, &copy->leader);
    copy->leader.words[ADDRESS] = move->here;
    copy->helper_address = move->there->words[ADDRESS];
    copy->helper_writes = !move->writes;
    copy->bytes = move->bytes;
    atomic_store_explicit(&copy->helped, 0, memory_order_relaxed);
    /* The first piece is the leader's. */
    atomic_store_explicit(&copy->unclaimed, (int32_t)pieces - 1, memory_order_release);
    if (notices)
        atomic_fetch_add(notices, 1);

    /* After a failure the leader still claims pieces, so that none is left for the helper to find
     * later. */
    bool succeeded = true;
    uint32_t claimed = 0;
    do {
        succeeded = succeeded && move_piece(move, claimed * piece, piece);
        claimed++;
    } while (claimed < pieces && take_piece(copy));

    return (claimed == pieces || await_help(copy, move->there, pieces - claimed)) && succeeded;
}

static bool *refusal_of(struct lam_direct_peer *peer, const struct kernel_move *move)
{
    return move->writes ? &peer->may_not_write : &peer->may_not_read;
}

static bool is_worth_trying(const struct lam_direct *direct, struct lam_direct_peer *peer,
                            const struct kernel_move *move)
{
    if (!direct->allowed || *refusal_of(peer, move) || !is_in_our_namespace(direct, move->there))
        return false;
    /* The kernel copies with `rep movsb`. A stall would also mislead the tuner. */
    uint64_t there = move->there->words[ADDRESS];
    return direct->forced || !(move->writes ? lam_string_copy_stalls(there, move->here)
                                            : lam_string_copy_stalls(move->here, there));
}

/* Without `copy` it asks for no help. */
static bool move_all(const struct lam_direct *direct, struct lam_direct_peer *peer,
                     struct kernel_move *move, struct lam_shared_copy *copy,
                     _Atomic uint32_t *notices)
{
    bool done = copy && can_take_help(direct, copy, move)
                    ? move_with_help(direct, copy, move, notices)
                    : move_alone(move);
    *refusal_of(peer, move) = move->refused;
    return done;
}

bool lam_direct_read(struct lam_direct *direct, struct lam_direct_peer *peer,
                     struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool exchange)
{
    struct kernel_move move = {.there = region, .here = (uintptr_t)to, .bytes = bytes};
    if (!is_worth_trying(direct, peer, &move))
        return false;
    if (exchange)
        copy = NULL;
    if (!direct->tuned)
        return move_all(direct, peer, &move, copy, NULL);
    struct lam_choice choice = lam_tuner_choose(&peer->prices, bytes, exchange);
    int64_t start_ns = lam_clock_ns();
    bool done = choice.by_kernel && move_all(direct, peer, &move, copy, NULL);
    if (done)
        lam_tuner_note_kernel(&direct->tuner, choice.prices, bytes, lam_clock_ns() - start_ns);
    else
        lam_tuner_expect_cells(&direct->tuner, choice.prices, bytes, start_ns);
    return done;
}

void lam_direct_open_door(const struct lam_direct *direct, struct lam_door *door)
{
    lam_direct_describe(direct, NULL, &door->memory);
    door->takes_writes = direct->takes_writes;
    door->open = direct->allowed;
}

/* A visitor counts itself and then looks at `open`, and this does the reverse. Since all four are
 * sequentially consistent, one side at least sees the other. */
void lam_direct_close_door(struct lam_door *door)
{
    door->open = false;
    while (door->visitors > 0)
        usleep(HELP_CHECK_US);
}

static bool visit_inside(const struct lam_direct *direct, struct lam_direct_peer *peer,
                         struct lam_mailbox *mailbox, const struct lam_visit *visit, bool is_first)
{
    struct lam_door *door = &mailbox->door;
    struct lam_rpi_region there = door->memory;
    there.words[ADDRESS] = visit->there;
    struct kernel_move move = {&there, (uintptr_t)visit->here, visit->bytes, visit->writes, false};
    if ((visit->writes && !door->takes_writes) || !is_worth_trying(direct, peer, &move))
        return false;
    /* A crowded helper might lose its core in the middle of a piece. */
    bool asks_help = is_first && !direct->crowded;
    return move_all(direct, peer, &move, asks_help ? &door->copy : NULL, &mailbox->notices);
}

bool lam_direct_visit(struct lam_direct *direct, struct lam_direct_peer *peer,
                      struct lam_mailbox *mailbox, const struct lam_visit *visit)
{
    struct lam_door *door = &mailbox->door;
    bool is_first = atomic_fetch_add(&door->visitors, 1) == 0;
    bool done = door->open && visit_inside(direct, peer, mailbox, visit, is_first);
    atomic_fetch_sub(&door->visitors, 1);
    return done;
}
