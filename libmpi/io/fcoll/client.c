/* The side of two-phase I/O that every rank has: it sends plans, and gives or takes their data. */
#include "libmpi/io/fcoll/exchange.h"

void lam_client_start(struct lam_exchange *exchange)
{
    struct lam_client *client = &exchange->client;
    struct lam_io *access = exchange->access;
    client->data = lam_buffer_data(access->buffer);
    lam_walk_start(&client->walk, &access->file->view, access->position, exchange->mine.bytes);
    client->window = exchange->mine.low / exchange->window_bytes;
    client->last_window =
        exchange->mine.bytes > 0 ? (exchange->mine.high - 1) / exchange->window_bytes : -1;
    access->moved = exchange->mine.bytes;
}

/* Lists as many of the current window's pieces as fit. */
static void make_plan(struct lam_exchange *exchange, struct lam_plan *plan)
{
    struct lam_client *client = &exchange->client;
    const struct lam_span *piece = &client->walk.piece;
    int64_t start = client->window * exchange->window_bytes, end = start + exchange->window_bytes;
    plan->number = client->plans++;
    plan->is_last = plan->bytes = plan->run_count = 0;
    while (piece->bytes > 0 && piece->offset < end) {
        int64_t bytes = LAM_MIN(piece->bytes, end - piece->offset);
        if (!lam_plan_add(plan, (uint32_t)(piece->offset - start), (uint32_t)bytes))
            return;
        lam_walk_advance(&client->walk, bytes);
    }
    plan->is_last = true;
}

static void send_parcel(struct lam_exchange *exchange, struct lam_parcel *parcel)
{
    struct lam_client *client = &exchange->client;
    struct lam_plan *plan = &parcel->plan;
    int owner = lam_exchange_owner(exchange, client->window);
    make_plan(exchange, plan);
    parcel->position = client->position;
    if (plan->bytes > 0) {
        parcel->data_hop.transfer.data =
            lam_data_part(&client->data, (uint64_t)client->position, plan->bytes, &parcel->part);
        parcel->open = !exchange->access->writing;
        if (exchange->access->writing)
            lam_exchange_send(exchange, &parcel->data_hop, owner, lam_data_tag(plan->number));
        else
            lam_exchange_receive(exchange, &parcel->data_hop, owner, lam_data_tag(plan->number));
    }
    parcel->plan_hop.transfer.data = (struct lam_data){plan, lam_plan_bytes(plan), NULL};
    lam_exchange_send(exchange, &parcel->plan_hop, owner, lam_plan_tag(client->window));
    client->position += plan->bytes;
    client->window += plan->is_last;
}

/* A short answer marks the end of the file. */
static void count_what_was_read(struct lam_io *access, struct lam_parcel *parcel)
{
    int64_t got = (int64_t)parcel->data_hop.transfer.envelope.length;
    if (got < parcel->plan.bytes)
        access->moved = LAM_MIN(access->moved, parcel->position + got);
    parcel->open = false;
}

bool lam_client_advance(struct lam_exchange *exchange)
{
    struct lam_client *client = &exchange->client;
    bool idle = true;
    for (struct lam_parcel *parcel = client->parcels; parcel < client->parcels + LAM_PARCELS;
         parcel++) {
        while (!lam_parcel_is_busy(parcel)) {
            if (parcel->open)
                count_what_was_read(exchange->access, parcel);
            if (client->window > client->last_window)
                break;
            send_parcel(exchange, parcel);
        }
        idle &= !lam_parcel_is_busy(parcel);
    }
    return idle;
}
