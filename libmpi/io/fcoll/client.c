/* The side of two-phase I/O that every rank has: it sends plans, and gives or takes their data. */
#include "libmpi/io/fcoll/exchange.h"

#include <stdlib.h>

void lam_fcoll_client_start(struct lam_fcoll_exchange *exchange)
{
    struct lam_fcoll_client *client = &exchange->client;
    struct lam_io *access = exchange->access;
    client->data = lam_buffer_data(access->buffer);
    lam_view_iterator_start(&client->iterator, &access->file->view, access->position,
                            exchange->mine.bytes);
    client->domain = exchange->mine.low / exchange->domain_bytes;
    client->last_domain =
        exchange->mine.bytes > 0 ? (exchange->mine.high - 1) / exchange->domain_bytes : -1;
    access->moved = exchange->mine.bytes;
}

void lam_fcoll_client_destroy(struct lam_fcoll_client *client)
{
    for (int i = 0; i < LAM_BATCHES; i++)
        free(client->batches[i]);
}

/* Lists as many of the current domain's pieces as fit. */
static void make_plan(struct lam_fcoll_exchange *exchange, struct lam_plan *plan)
{
    struct lam_fcoll_client *client = &exchange->client;
    const struct lam_span *piece = &client->iterator.piece;
    int64_t start = client->domain * exchange->domain_bytes, end = start + exchange->domain_bytes;
    plan->number = client->plans++;
    plan->is_last = plan->bytes = plan->run_count = 0;
    while (piece->bytes > 0 && piece->offset < end) {
        int64_t bytes = LAM_MIN(piece->bytes, end - piece->offset);
        if (!lam_plan_add(plan, (uint32_t)(piece->offset - start), (uint32_t)bytes))
            return;
        lam_view_iterator_advance(&client->iterator, bytes);
    }
    plan->is_last = true;
}

static void send_batch(struct lam_fcoll_exchange *exchange, struct lam_batch *batch)
{
    struct lam_fcoll_client *client = &exchange->client;
    struct lam_plan *plan = &batch->plan;
    int owner = lam_fcoll_exchange_owner(exchange, client->domain);
    make_plan(exchange, plan);
    batch->position = client->position;
    if (plan->bytes > 0) {
        batch->data_message.transfer.data =
            lam_data_part(&client->data, (uint64_t)client->position, plan->bytes, &batch->part);
        batch->uncounted = !exchange->access->writing;
        if (exchange->access->writing)
            lam_fcoll_exchange_send(exchange, &batch->data_message, owner,
                                    lam_data_tag(plan->number));
        else
            lam_fcoll_exchange_receive(exchange, &batch->data_message, owner,
                                       lam_data_tag(plan->number));
    }
    batch->plan_message.transfer.data = (struct lam_data){plan, lam_plan_bytes(plan), NULL};
    lam_fcoll_exchange_send(exchange, &batch->plan_message, owner, lam_plan_tag(client->domain));
    client->position += plan->bytes;
    if (plan->is_last)
        client->domain++;
}

/* A short answer marks the end of the file. */
static void count_what_was_read(struct lam_io *access, struct lam_batch *batch)
{
    if (!batch->uncounted)
        return;
    int64_t got = (int64_t)batch->data_message.transfer.envelope.length;
    if (got < batch->plan.bytes)
        access->moved = LAM_MIN(access->moved, batch->position + got);
    batch->uncounted = false;
}

bool lam_fcoll_client_advance(struct lam_fcoll_exchange *exchange)
{
    struct lam_fcoll_client *client = &exchange->client;
    while (client->domain <= client->last_domain) {
        struct lam_batch *batch = lam_batches_take(client->batches);
        if (!batch)
            return false;
        count_what_was_read(exchange->access, batch);
        send_batch(exchange, batch);
    }
    if (!lam_batches_are_idle(client->batches))
        return false;
    for (int i = 0; i < LAM_BATCHES && client->batches[i]; i++)
        count_what_was_read(exchange->access, client->batches[i]);
    return true;
}
