/* The direct copy. */
#include "rpi/shm/direct.h"

#include "liblam/rank/heap.h"
#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "rpi/transport/data.h"

#include <errno.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel moves less than 2 GiB in a call, and the wait for a last piece must be short. */
enum { LARGEST_PIECE_BYTES = 512 << 10 };

/* A region's words. A pid means something only in its namespace, whose id stands above it. It may
 * also have passed to a new process, so each use checks that the process holds the region's mark.
 */
enum { PROCESS, ADDRESS, MARK_ADDRESS, MARK, HEAP_TICKET, HEAP_ADDRESS, HEAP_BYTES };
enum { NAMESPACE_SHIFT = 32 };

/* A leader that waits for its helper looks so often, yields so often, and then sleeps between
 * looks. */
enum { LOOKS_FOR_HELP = 2000, YIELDS_FOR_HELP = 2000, HELP_CHECK_US = 1000 };

/* A copy between this process and the start of another's region. */
struct direct_move {
    const struct lam_rpi_region *there;
    char *here;
    uint64_t bytes;
    bool writes;
    char *mapped;   /* Where that region is in this process, or NULL if the kernel must copy. */
    bool backwards; /* If it takes help, this process has the pieces at the back. */
    bool refused;   /* The kernel has said no, and would for any other memory. */
};

void lam_direct_start(struct lam_direct *direct, enum lam_direct_use use, bool crowded)
{
    uint32_t space = (uint32_t)lam_namespace_id("pid");
    *direct = (struct lam_direct){
        /* Without /proc there is no namespace id, and nothing tells whose pids are ours. */
        .allowed = use != LAM_DIRECT_NEVER && space != 0,
        .crowded = crowded,
        .forced = use == LAM_DIRECT_ALWAYS,
        /* Crowded ranks prefer one copy, since cells cost the sender a second turn on a core. */
        .tuned = use != LAM_DIRECT_ALWAYS && !crowded,
        /* Valgrind takes what another process has written for uninitialised. */
        .takes_writes = !lam_runs_under_valgrind(),
        .process = (uint64_t)space << NAMESPACE_SHIFT | (uint64_t)getpid(),
        .mark = lam_random(),
    };
}

bool lam_direct_describe(const struct lam_direct *direct, const void *base, uint64_t bytes,
                         struct lam_rpi_region *region)
{
    struct lam_heap_name heap = lam_heap_holding(base, bytes);
    *region = (struct lam_rpi_region){{[PROCESS] = direct->process,
                                       [ADDRESS] = (uintptr_t)base,
                                       [MARK_ADDRESS] = (uintptr_t)&direct->mark,
                                       [MARK] = direct->mark,
                                       [HEAP_TICKET] = (uint64_t)heap.ticket,
                                       [HEAP_ADDRESS] = heap.address,
                                       [HEAP_BYTES] = heap.bytes}};
    return direct->allowed || heap.ticket != 0;
}

static char *map_region(const struct lam_rpi_region *region, uint64_t bytes)
{
    struct lam_heap_name heap = {(int64_t)region->words[HEAP_TICKET], region->words[HEAP_ADDRESS],
                                 region->words[HEAP_BYTES]};
    return lam_heap_reach(&heap, region->words[ADDRESS], bytes);
}

static bool may_ask_kernel(const struct lam_direct *direct, const struct lam_rpi_region *region)
{
    return direct->allowed &&
           region->words[PROCESS] >> NAMESPACE_SHIFT == direct->process >> NAMESPACE_SHIFT;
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

static void move_mapped(const struct direct_move *move, char *there, struct iovec here)
{
    void *to = move->writes ? there : here.iov_base, *from = move->writes ? here.iov_base : there;
    if (move->bytes >= LAM_UNCACHED_BYTES)
        lam_copy_past_cache(to, from, here.iov_len);
    else
        lam_copy_long(to, from, here.iov_len);
}

static bool move_piece(struct direct_move *move, uint64_t at, uint64_t piece)
{
    struct iovec here = {move->here + at, LAM_MIN(piece, move->bytes - at)};
    if (move->mapped) {
        move_mapped(move, move->mapped + at, here);
        return true;
    }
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

/* Of two ranks, the same one always takes pieces from the front and the other from the back. So a
 * buffer that is sent again, or sent back, has each half in the cache of the core that copies it.
 */
static bool move_nth_piece(struct direct_move *move, uint32_t nth)
{
    uint64_t piece = piece_bytes(move->bytes), last = (move->bytes - 1) / piece;
    return move_piece(move, (move->backwards ? last - nth : nth) * piece, piece);
}

static bool take_piece(struct lam_shared_copy *copy)
{
    /* Pairs with the release in move_with_help(): whoever has a piece sees the rest of `copy`. */
    return atomic_load_explicit(&copy->unclaimed, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&copy->unclaimed, 1, memory_order_acquire) > 0;
}

bool lam_direct_help(const struct lam_direct *direct, struct lam_shared_copy *copy)
{
    if (!take_piece(copy))
        return false;
    uint32_t helped = atomic_load_explicit(&copy->helped, memory_order_relaxed);
    struct direct_move move = {.there = &copy->leader,
                               .here = span(copy->helper_address, 0).iov_base,
                               .bytes = copy->bytes,
                               .writes = copy->helper_writes,
                               .mapped = map_region(&copy->leader, copy->bytes),
                               .backwards = copy->helper_goes_backwards};
    if (!(move.mapped || may_ask_kernel(direct, move.there)) || !move_nth_piece(&move, helped))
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
static bool await_help(const struct lam_direct *direct, struct lam_shared_copy *copy,
                       const struct direct_move *move, uint32_t pieces)
{
    for (unsigned turn = direct->crowded ? LOOKS_FOR_HELP : 0;
         atomic_load_explicit(&copy->helped, memory_order_acquire) < pieces; turn++) {
        if (turn < LOOKS_FOR_HELP)
            continue;
        if (turn < LOOKS_FOR_HELP + YIELDS_FOR_HELP) {
            sched_yield();
            continue;
        }
        usleep(HELP_CHECK_US);
        /* A job in which ranks map each other does not outlive any of them. */
        if (!move->mapped && !owner_is_reachable(move->there)) {
            copy->help_failed = true;
            break;
        }
    }
    return !copy->help_failed;
}

static bool move_alone(struct direct_move *move)
{
    for (uint64_t at = 0; at < move->bytes; at += LARGEST_PIECE_BYTES)
        if (!move_piece(move, at, LARGEST_PIECE_BYTES))
            return false;
    return true;
}

static bool can_take_help(const struct lam_direct *direct, const struct lam_shared_copy *copy,
                          const struct direct_move *move)
{
    /* The kernel would take as long over half as a plain copy does over all. */
    if (move->mapped && lam_heap_holding(move->here, move->bytes).ticket == 0)
        return false;
    return (move->writes || direct->takes_writes) && move->bytes > piece_bytes(move->bytes) &&
           !copy->help_failed;
}

/* A helper that does not watch `copy` by itself is told through its `notices`. */
static bool move_with_help(const struct lam_direct *direct, struct lam_shared_copy *copy,
                           struct direct_move *move, _Atomic uint32_t *notices)
{
    uint64_t piece = piece_bytes(move->bytes);
    uint32_t pieces = (uint32_t)((move->bytes - 1) / piece + 1);
    lam_direct_describe(direct, move->here, move->bytes, &copy->leader);
    copy->helper_goes_backwards = !move->backwards;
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
        succeeded = succeeded && move_nth_piece(move, claimed);
        claimed++;
    } while (claimed < pieces && take_piece(copy));

    return (claimed == pieces || await_help(direct, copy, move, pieces - claimed)) && succeeded;
}

static bool *refusal_of(struct lam_direct_peer *peer, const struct direct_move *move)
{
    return move->writes ? &peer->may_not_write : &peer->may_not_read;
}

static bool is_worth_trying(const struct lam_direct *direct, struct lam_direct_peer *peer,
                            const struct direct_move *move)
{
    if (move->mapped)
        return true;
    if (!may_ask_kernel(direct, move->there) || *refusal_of(peer, move))
        return false;
    /* The kernel copies with `rep movsb`. A stall would also mislead the tuner. */
    uintptr_t here = (uintptr_t)move->here, there = move->there->words[ADDRESS];
    return direct->forced || !(move->writes ? lam_string_copy_stalls(there, here)
                                            : lam_string_copy_stalls(here, there));
}

/* Without `copy` it asks for no help. */
static bool move_all(const struct lam_direct *direct, struct lam_direct_peer *peer,
                     struct direct_move *move, struct lam_shared_copy *copy,
                     _Atomic uint32_t *notices)
{
    move->backwards = peer->is_earlier;
    bool done = copy && can_take_help(direct, copy, move)
                    ? move_with_help(direct, copy, move, notices)
                    : move_alone(move);
    *refusal_of(peer, move) |= move->refused;
    return done;
}

bool lam_direct_read(struct lam_direct *direct, struct lam_direct_peer *peer,
                     struct lam_shared_copy *copy, const struct lam_rpi_region *region, void *to,
                     uint64_t bytes, bool exchange)
{
    struct direct_move move = {
        .there = region, .here = to, .bytes = bytes, .mapped = map_region(region, bytes)};
    if (!is_worth_trying(direct, peer, &move))
        return false;
    if (exchange)
        copy = NULL;
    if (!direct->tuned)
        return move_all(direct, peer, &move, copy, NULL);
    struct lam_choice choice = lam_tuner_choose(
        move.mapped ? &peer->mapped_prices : &peer->kernel_prices, bytes, exchange);
    int64_t start_ns = lam_clock_ns();
    bool done = choice.is_direct && move_all(direct, peer, &move, copy, NULL);
    if (done)
        lam_tuner_note_direct(&direct->tuner, choice.prices, bytes, lam_clock_ns() - start_ns);
    else
        lam_tuner_expect_cells(&direct->tuner, choice.prices, bytes, start_ns);
    return done;
}

void lam_direct_open_door(const struct lam_direct *direct, struct lam_door *door)
{
    lam_direct_describe(direct, NULL, 0, &door->memory);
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
    struct direct_move move = {
        .there = &there, .here = visit->here, .bytes = visit->bytes, .writes = visit->writes};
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
