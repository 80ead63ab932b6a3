/* Turns timed messages into a choice. */
#include "rpi/shm/tuner.h"

#include "liblam/util/memory.h"

/* Where the two are level, the kernel's copy leaves the sender free. */
static const float KERNEL_FAVOUR = 1.1F;
static const float FASTEST_RISE = 1.25F;

/* A trial is two messages, since the first finds the caches as the other way left them. */
enum { TRIAL_MESSAGES = 2, RAREST_TRIAL = 256 };

/* A copy is often slow by accident, through page faults or a lost core, but is never fast so. */
static void revise(float *price, uint64_t bytes, int64_t ns)
{
    float now = (float)ns / (float)bytes, most = FASTEST_RISE * *price;
    *price = most > 0 && most < now ? most : now;
}

/* Trials come at powers of four, and then at a steady distance. */
static bool is_trial(uint64_t turn)
{
    uint64_t next = 1;
    while (next < turn && next < RAREST_TRIAL)
        next *= 4;
    return turn > 0 && turn % next == 0;
}

bool lam_tuner_choose_kernel(struct lam_tuner *prices)
{
    uint64_t message = prices->messages++;
    /* What the first message of a trial has shown does not change the way of the second. */
    if (message % TRIAL_MESSAGES == 0) {
        bool cheaper = prices->cells == 0 || prices->kernel <= KERNEL_FAVOUR * prices->cells;
        prices->by_kernel = cheaper != is_trial(message / TRIAL_MESSAGES);
    }
    return prices->by_kernel;
}

void lam_tuner_note_kernel(struct lam_tuner *prices, uint64_t bytes, int64_t ns)
{
    revise(&prices->kernel, bytes, ns);
    prices->start_ns += ns; /* No cell was emptied meanwhile. */
}

void lam_tuner_expect_cells(struct lam_tuner *prices, uint64_t bytes, int64_t now_ns)
{
    if (prices->missing_bytes == 0) {
        prices->expected_bytes = 0;
        prices->start_ns = now_ns;
    }
    prices->expected_bytes += bytes;
    prices->missing_bytes += bytes;
}

void lam_tuner_note_cell(struct lam_tuner *prices, uint64_t bytes, int64_t (*clock_ns)(void))
{
    prices->missing_bytes -= LAM_MIN(bytes, prices->missing_bytes);
    if (prices->missing_bytes == 0)
        revise(&prices->cells, prices->expected_bytes, clock_ns() - prices->start_ns);
}
