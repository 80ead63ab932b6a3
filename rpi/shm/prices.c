/* Turns timed copies into a choice. */
#include "rpi/shm/prices.h"

/* Cells are filled as well as emptied, and filling, which the receiver cannot time, is dearer. */
static const float CELL_COPIES = 2.5F;
static const float FASTEST_RISE = 1.25F;

/* A trial is two messages, since the first finds the caches as the other way left them. */
enum { TRIAL_MESSAGES = 2, RAREST_TRIAL = 256 };

/* A copy is often slow by accident, through page faults or a lost core, but is never fast so. */
static void settle(struct lam_price *price)
{
    if (price->bytes == 0)
        return;
    float now = (float)price->ns / (float)price->bytes, most = FASTEST_RISE * price->ns_per_byte;
    *price = (struct lam_price){.ns_per_byte = most > 0 && most < now ? most : now};
}

/* Trials come at powers of four, and then at a steady distance. */
static bool is_trial(uint64_t turn)
{
    uint64_t next = 1;
    while (next < turn && next < RAREST_TRIAL)
        next *= 4;
    return turn > 0 && turn % next == 0;
}

bool lam_prices_choose_kernel(struct lam_prices *prices)
{
    settle(&prices->kernel);
    settle(&prices->cells);
    uint64_t message = prices->messages++;
    /* What the first message of a trial has shown does not change the way of the second. */
    if (message % TRIAL_MESSAGES == 0) {
        float cells = CELL_COPIES * prices->cells.ns_per_byte;
        bool cheaper = cells == 0 || prices->kernel.ns_per_byte <= cells;
        prices->by_kernel = cheaper != is_trial(message / TRIAL_MESSAGES);
    }
    return prices->by_kernel;
}
