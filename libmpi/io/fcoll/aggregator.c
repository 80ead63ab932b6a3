/* The side of two-phase I/O that owns domains: it follows the clients' plans, and uses the disk. */
#include "libmpi/io/disk.h"
#include "libmpi/io/fcoll/exchange.h"
#include "libmpi/io/locking.h"

#include <stdlib.h>

static int64_t last_domain(const struct lam_fcoll_exchange *exchange)
{
    return (exchange->high - 1) / exchange->domain_bytes;
}

void lam_fcoll_aggregator_start(struct lam_fcoll_exchange *exchange)
{
    struct lam_fcoll_aggregator *aggregator = &exchange->aggregator;
    int64_t first = exchange->low / exchange->domain_bytes;
    aggregator->next_domain = INT64_MAX;
    for (int64_t domain = first; domain < first + exchange->aggregators; domain++)
        if (lam_fcoll_exchange_owner(exchange, domain) == exchange->comm->rank)
            aggregator->next_domain = domain;
}

void lam_fcoll_aggregator_destroy(struct lam_fcoll_aggregator *aggregator)
{
    for (int i = 0; i < 2; i++) {
        free(aggregator->domains[i].bytes);
        free(aggregator->domains[i].written);
    }
    for (int i = 0; i < LAM_BATCHES; i++)
        free(aggregator->batches[i]);
}

/* The part of the domain that any rank reaches, as offsets within it. */
static struct lam_span used_part(const struct lam_file_domain *domain)
{
    const struct lam_fcoll_exchange *exchange = domain->exchange;
    int64_t low = LAM_MAX(exchange->low - domain->offset, 0);
    return (struct lam_span){low, LAM_MIN(exchange->high - domain->offset, exchange->domain_bytes) -
                                      low};
}

static int64_t move(struct lam_file_domain *domain, struct lam_span part)
{
    const struct lam_io *access = domain->exchange->access;
    return lam_disk_move(access->file, access->writing, domain->bytes + part.offset,
                         (struct lam_span){domain->offset + part.offset, part.bytes},
                         &domain->failure);
}

static void read_domain(struct lam_file_domain *domain)
{
    struct lam_span part = used_part(domain);
    domain->valid_bytes = part.offset + move(domain, part);
}

/* Holes are left alone, since their bytes belong to others. */
static void write_domain(struct lam_file_domain *domain)
{
    struct lam_span part = used_part(domain);
    size_t at = (size_t)part.offset, end = at + (size_t)part.bytes;
    while (!domain->failure && (at = lam_bits_find(domain->written, true, at, end)) < end) {
        size_t hole = lam_bits_find(domain->written, false, at, end);
        move(domain, (struct lam_span){(int64_t)at, (int64_t)(hole - at)});
        at = hole;
    }
}

static int move_domain(void *subject)
{
    struct lam_file_domain *domain = subject;
    domain->failure = 0;
    if (domain->exchange->access->writing)
        write_domain(domain);
    else
        read_domain(domain);
    return domain->failure;
}

static void use_disk(struct lam_worker_task *task)
{
    struct lam_file_domain *domain = LAM_CONTAINER(task, struct lam_file_domain, task);
    const struct lam_io *access = domain->exchange->access;
    struct lam_span cover = used_part(domain);
    cover.offset += domain->offset;
    domain->valid_bytes = 0;
    domain->failure = lam_file_access_locked(
        access->file, (struct lam_locked_access){access->writing, cover, move_domain, domain});
    if (access->writing)
        memset(domain->written, 0, (size_t)domain->exchange->domain_bytes / 8);
}

static void back_from_disk(struct lam_transfer *done)
{
    struct lam_file_domain *domain = LAM_CONTAINER(done, struct lam_file_domain, task.done);
    struct lam_fcoll_exchange *exchange = domain->exchange;
    domain->state = exchange->access->writing ? LAM_VACANT : LAM_EXCHANGING;
    exchange->failure = LAM_MAX(exchange->failure, domain->failure);
    lam_fcoll_exchange_advance(exchange);
}

static void hand_to_disk(struct lam_file_domain *domain)
{
    domain->state = LAM_WITH_DISK;
    domain->task.work = use_disk;
    domain->task.done.on_done = back_from_disk;
    lam_worker_submit(&domain->task);
}

static int count_clients(const struct lam_fcoll_exchange *exchange, int64_t domain)
{
    int clients = 0;
    for (int rank = 0; rank < exchange->comm->size; rank++) {
        const struct lam_summary *summary = &exchange->all[rank];
        clients += summary->bytes > 0 && summary->low / exchange->domain_bytes <= domain &&
                   (summary->high - 1) / exchange->domain_bytes >= domain;
    }
    return clients;
}

/* Gives a vacant buffer the next domain that has clients, if there is one. */
static void occupy(struct lam_fcoll_exchange *exchange, struct lam_file_domain *domain)
{
    struct lam_fcoll_aggregator *aggregator = &exchange->aggregator;
    for (domain->clients = 0; domain->clients == 0;
         aggregator->next_domain += exchange->aggregators) {
        if (aggregator->next_domain > last_domain(exchange))
            return;
        domain->number = aggregator->next_domain;
        domain->clients = count_clients(exchange, domain->number);
    }
    if (!domain->bytes) {
        domain->bytes = lam_reallocate(NULL, (size_t)exchange->domain_bytes, 1);
        domain->written = lam_allocate((size_t)exchange->domain_bytes / 8, 1);
    }
    domain->exchange = exchange;
    domain->offset = domain->number * exchange->domain_bytes;
    domain->state = LAM_EXCHANGING;
    aggregator->next_to_occupy = 1 - aggregator->next_to_occupy;
    if (!exchange->access->writing)
        hand_to_disk(domain);
}

static void pack(const struct lam_layout *layout, const void *domain, uint64_t offset, void *to,
                 size_t bytes)
{
    const struct lam_batch *batch = LAM_CONTAINER(layout, struct lam_batch, layout);
    lam_plan_copy(&batch->plan, (char *)domain, false, (uint32_t)offset, to, bytes);
}

static void unpack(const struct lam_layout *layout, void *domain, uint64_t offset, const void *from,
                   size_t bytes)
{
    const struct lam_batch *batch = LAM_CONTAINER(layout, struct lam_batch, layout);
    lam_plan_copy(&batch->plan, domain, true, (uint32_t)offset, (char *)from, bytes);
}

static void follow_plan(struct lam_fcoll_exchange *exchange, struct lam_file_domain *domain,
                        struct lam_batch *batch)
{
    const struct lam_plan *plan = &batch->plan;
    struct lam_fcoll_exchange_message *message = &batch->data_message;
    int client = batch->plan_message.transfer.envelope.rank;
    if (plan->is_last)
        domain->clients--;
    if (plan->bytes == 0)
        return;
    batch->layout = (struct lam_layout){pack, unpack, NULL};
    message->transfer.data = (struct lam_data){domain->bytes, plan->bytes, &batch->layout};
    if (exchange->access->writing) {
        lam_plan_mark(plan, domain->written);
        lam_fcoll_exchange_receive(exchange, message, client, lam_data_tag(plan->number));
    } else {
        message->transfer.data.bytes = lam_plan_bytes_within(plan, (uint32_t)domain->valid_bytes);
        lam_fcoll_exchange_send(exchange, message, client, lam_data_tag(plan->number));
    }
}

/* Plans come one at a time, so that none is awaited after the last. Returns whether the domain's
 * exchange is over. */
static bool serve(struct lam_fcoll_exchange *exchange, struct lam_file_domain *domain)
{
    struct lam_fcoll_aggregator *aggregator = &exchange->aggregator;
    for (;;) {
        struct lam_batch *batch = aggregator->incoming;
        if (batch && batch->plan_message.busy)
            return false;
        if (exchange->access->lost_rc != MPI_SUCCESS)
            domain->clients = 0;
        else if (batch)
            follow_plan(exchange, domain, batch);
        batch = aggregator->incoming =
            domain->clients > 0 ? lam_batches_take(aggregator->batches) : NULL;
        if (!batch)
            return domain->clients == 0 && lam_batches_are_idle(aggregator->batches);
        batch->plan_message.transfer.data =
            (struct lam_data){&batch->plan, sizeof batch->plan, NULL};
        lam_fcoll_exchange_receive(exchange, &batch->plan_message, LAM_ANY,
                                   lam_plan_tag(domain->number));
    }
}

bool lam_fcoll_aggregator_advance(struct lam_fcoll_exchange *exchange)
{
    struct lam_fcoll_aggregator *aggregator = &exchange->aggregator;
    struct lam_file_domain *domains = aggregator->domains;
    for (;;) {
        /* The buffers take domains in turn, and are exchanged in the same turn. */
        for (int i = 0; i < 2; i++)
            if (domains[aggregator->next_to_occupy].state == LAM_VACANT)
                occupy(exchange, &domains[aggregator->next_to_occupy]);
        struct lam_file_domain *domain = &domains[aggregator->next_to_exchange];
        if (domain->state != LAM_EXCHANGING || !serve(exchange, domain))
            return domains[0].state == LAM_VACANT && domains[1].state == LAM_VACANT;
        aggregator->next_to_exchange = 1 - aggregator->next_to_exchange;
        domain->state = LAM_VACANT;
        /* After a loss the domain may be marked where no data came. */
        if (exchange->access->lost_rc != MPI_SUCCESS)
            aggregator->next_domain = INT64_MAX;
        else if (exchange->access->writing)
            hand_to_disk(domain);
    }
}
