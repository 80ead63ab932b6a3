/* The side of two-phase I/O that owns windows: it follows the clients' plans, and uses the disk. */
#include "libmpi/io/disk.h"
#include "libmpi/io/fcoll/exchange.h"
#include "libmpi/io/guard.h"

#include <stdlib.h>

static int64_t last_window(const struct lam_exchange *exchange)
{
    return (exchange->high - 1) / exchange->window_bytes;
}

void lam_aggregator_start(struct lam_exchange *exchange)
{
    struct lam_aggregator *aggregator = &exchange->aggregator;
    int64_t first = exchange->low / exchange->window_bytes;
    aggregator->next_window = INT64_MAX;
    for (int64_t window = first; window < first + exchange->aggregators; window++)
        if (lam_exchange_owner(exchange, window) == exchange->comm->rank)
            aggregator->next_window = window;
}

void lam_aggregator_destroy(struct lam_aggregator *aggregator)
{
    for (int i = 0; i < 2; i++) {
        free(aggregator->windows[i].bytes);
        free(aggregator->windows[i].written);
    }
}

/* The part of the window that any rank reaches, as offsets within it. */
static struct lam_span used_part(const struct lam_file_window *window)
{
    const struct lam_exchange *exchange = window->exchange;
    int64_t low = LAM_MAX(exchange->low - window->offset, 0);
    return (struct lam_span){low, LAM_MIN(exchange->high - window->offset, exchange->window_bytes) -
                                      low};
}

static int64_t move(struct lam_file_window *window, struct lam_span part)
{
    const struct lam_io *access = window->exchange->access;
    return lam_disk_move(access->file, access->writing, window->bytes + part.offset,
                         (struct lam_span){window->offset + part.offset, part.bytes},
                         &window->failure);
}

static void read_window(struct lam_file_window *window)
{
    struct lam_span part = used_part(window);
    window->valid_bytes = part.offset + move(window, part);
}

/* Holes are left alone: their bytes belong to others. */
static void write_window(struct lam_file_window *window)
{
    struct lam_span part = used_part(window);
    size_t at = (size_t)part.offset, end = at + (size_t)part.bytes;
    while (!window->failure && (at = lam_bits_find(window->written, true, at, end)) < end) {
        size_t hole = lam_bits_find(window->written, false, at, end);
        move(window, (struct lam_span){(int64_t)at, (int64_t)(hole - at)});
        at = hole;
    }
}

static int move_window(void *subject)
{
    struct lam_file_window *window = subject;
    window->failure = 0;
    if (window->exchange->access->writing)
        write_window(window);
    else
        read_window(window);
    return window->failure;
}

static void use_disk(struct lam_chore *chore)
{
    struct lam_file_window *window = LAM_CONTAINER(chore, struct lam_file_window, chore);
    const struct lam_io *access = window->exchange->access;
    struct lam_span cover = used_part(window);
    cover.offset += window->offset;
    window->valid_bytes = 0;
    window->failure = lam_file_guard(
        access->file, (struct lam_guarded){access->writing, cover, move_window, window});
    if (access->writing)
        memset(window->written, 0, (size_t)window->exchange->window_bytes / 8);
}

static void back_from_disk(struct lam_transfer *done)
{
    struct lam_file_window *window = LAM_CONTAINER(done, struct lam_file_window, chore.done);
    struct lam_exchange *exchange = window->exchange;
    window->state = exchange->access->writing ? LAM_VACANT : LAM_EXCHANGING;
    exchange->failure = LAM_MAX(exchange->failure, window->failure);
    lam_exchange_advance(exchange);
}

static void hand_to_disk(struct lam_file_window *window)
{
    window->state = LAM_WITH_DISK;
    window->chore.work = use_disk;
    window->chore.done.on_done = back_from_disk;
    lam_worker_submit(&window->chore);
}

static int count_clients(const struct lam_exchange *exchange, int64_t window)
{
    int clients = 0;
    for (int rank = 0; rank < exchange->comm->size; rank++) {
        const struct lam_summary *summary = &exchange->all[rank];
        clients += summary->bytes > 0 && summary->low / exchange->window_bytes <= window &&
                   (summary->high - 1) / exchange->window_bytes >= window;
    }
    return clients;
}

/* Gives a vacant buffer the next window that has clients, if there is one. */
static void occupy(struct lam_exchange *exchange, struct lam_file_window *window)
{
    struct lam_aggregator *aggregator = &exchange->aggregator;
    for (window->clients = 0; window->clients == 0;
         aggregator->next_window += exchange->aggregators) {
        if (aggregator->next_window > last_window(exchange))
            return;
        window->number = aggregator->next_window;
        window->clients = count_clients(exchange, window->number);
    }
    if (!window->bytes) {
        window->bytes = lam_reallocate(NULL, (size_t)exchange->window_bytes, 1);
        window->written = lam_allocate((size_t)exchange->window_bytes / 8, 1);
    }
    window->exchange = exchange;
    window->offset = window->number * exchange->window_bytes;
    window->state = LAM_EXCHANGING;
    aggregator->vacancy = !aggregator->vacancy;
    if (!exchange->access->writing)
        hand_to_disk(window);
}

static void pack(const struct lam_layout *layout, const void *window, uint64_t offset, void *to,
                 size_t bytes)
{
    const struct lam_parcel *parcel = LAM_CONTAINER(layout, struct lam_parcel, layout);
    lam_plan_copy(&parcel->plan, (char *)window, false, (uint32_t)offset, to, bytes);
}

static void unpack(const struct lam_layout *layout, void *window, uint64_t offset, const void *from,
                   size_t bytes)
{
    const struct lam_parcel *parcel = LAM_CONTAINER(layout, struct lam_parcel, layout);
    lam_plan_copy(&parcel->plan, window, true, (uint32_t)offset, (char *)from, bytes);
}

static void follow_plan(struct lam_exchange *exchange, struct lam_file_window *window,
                        struct lam_parcel *parcel)
{
    const struct lam_plan *plan = &parcel->plan;
    struct lam_hop *hop = &parcel->data_hop;
    int client = parcel->plan_hop.transfer.envelope.rank;
    window->clients -= (int)plan->is_last;
    if (plan->bytes == 0)
        return;
    parcel->layout = (struct lam_layout){pack, unpack};
    hop->transfer.data = (struct lam_data){window->bytes, plan->bytes, &parcel->layout};
    if (exchange->access->writing) {
        lam_plan_mark(plan, window->written);
        lam_exchange_receive(exchange, hop, client, lam_data_tag(plan->number));
    } else {
        hop->transfer.data.bytes = lam_plan_bytes_within(plan, (uint32_t)window->valid_bytes);
        lam_exchange_send(exchange, hop, client, lam_data_tag(plan->number));
    }
}

static struct lam_parcel *find_parcel(struct lam_aggregator *aggregator, bool busy)
{
    for (int i = 0; i < LAM_PARCELS; i++)
        if (lam_parcel_is_busy(&aggregator->parcels[i]) == busy)
            return &aggregator->parcels[i];
    return NULL;
}

/* Plans come one at a time, so that none is awaited after the last. Returns whether the window's
 * exchange is over. */
static bool serve(struct lam_exchange *exchange, struct lam_file_window *window)
{
    struct lam_aggregator *aggregator = &exchange->aggregator;
    for (;;) {
        struct lam_parcel *parcel = aggregator->incoming;
        if (parcel && parcel->plan_hop.busy)
            return false;
        if (exchange->access->lost_rc != MPI_SUCCESS)
            window->clients = 0;
        else if (parcel)
            follow_plan(exchange, window, parcel);
        parcel = aggregator->incoming = window->clients > 0 ? find_parcel(aggregator, false) : NULL;
        if (!parcel)
            return window->clients == 0 && !find_parcel(aggregator, true);
        parcel->plan_hop.transfer.data =
            (struct lam_data){&parcel->plan, sizeof parcel->plan, NULL};
        lam_exchange_receive(exchange, &parcel->plan_hop, LAM_ANY, lam_plan_tag(window->number));
    }
}

bool lam_aggregator_advance(struct lam_exchange *exchange)
{
    struct lam_aggregator *aggregator = &exchange->aggregator;
    struct lam_file_window *windows = aggregator->windows;
    for (;;) {
        /* The buffers take windows in turn, and are exchanged in the same turn. */
        for (int i = 0; i < 2; i++)
            if (windows[aggregator->vacancy].state == LAM_VACANT)
                occupy(exchange, &windows[aggregator->vacancy]);
        struct lam_file_window *window = &windows[aggregator->turn];
        if (window->state != LAM_EXCHANGING || !serve(exchange, window))
            return windows[0].state == LAM_VACANT && windows[1].state == LAM_VACANT;
        aggregator->turn = !aggregator->turn;
        window->state = LAM_VACANT;
        /* After a loss the window may be marked where no data came. */
        if (exchange->access->lost_rc != MPI_SUCCESS)
            aggregator->next_window = INT64_MAX;
        else if (exchange->access->writing)
            hand_to_disk(window);
    }
}
