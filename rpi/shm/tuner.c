/* Turns timed messages into a choice. */
#include "rpi/shm/tuner.h"

#include "liblam/util/memory.h"

/* Where the two are level, the kernel's copy leaves the sender free. */
static const float KERNEL_FAVOUR = 1.1F;
static const float FASTEST_RISE = 1.25F;

/* A trial takes the way that seems slower. It is two messages, since the first finds the caches as
 * the other way left them. */
enum { TRIAL_MESSAGES = 2, RAREST_TRIAL = 256 };

/* A copy is often slow by accident, through page faults or a lost core, but is never fast so. */
static void revise(float *cost, uint64_t bytes, int64_t ns)
{
    float now = (float)ns / (float)bytes, most = FASTEST_RISE * *cost;
    *cost = most > 0 && most < now ? most : now;
}

/* Trials come at powers of four, and then at a steady distance. */
static bool is_trial(uint64_t turn)
{
    uint64_t next = 1;
    while (next < turn && next < RAREST_TRIAL)
        next *= 4;
    return turn > 0 && turn % next == 0;
}

bool lam_tuner_choose_kernel(struct lam_tuner *tuner)
{
    uint64_t message = tuner->messages++;
    /* What the first message of a trial has shown does not change the way of the second. */
    if (message % TRIAL_MESSAGES == 0) {
        bool kernel_is_faster = tuner->cells == 0 || tuner->kernel <= KERNEL_FAVOUR * tuner->cells;
        tuner->by_kernel =
            is_trial(message / TRIAL_MESSAGES) ? !kernel_is_faster : kernel_is_faster;
    }
    return tuner->by_kernel;
}

void lam_tuner_note_kernel(struct lam_tuner *tuner, uint64_t bytes, int64_t ns)
{
    revise(&tuner->kernel, bytes, ns);
    tuner->start_ns += ns; /* No cell was emptied meanwhile. */
}

void lam_tuner_expect_cells(struct lam_tuner *tuner, uint64_t bytes, int64_t now_ns)
{
    if (tuner->missing_bytes == 0) {
        tuner->expected_bytes = 0;
        tuner->start_ns = now_ns;
    }
    tuner->expected_bytes += bytes;
    tuner->missing_bytes += bytes;
}

void lam_tuner_note_cell(struct lam_tuner *tuner, uint64_t bytes, int64_t (*clock_ns)(void))
{
    tuner->missing_bytes -= LAM_MIN(bytes, tuner->missing_bytes);
    if (tuner->missing_bytes == 0)
        revise(&tuner->cells, tuner->expected_bytes, clock_ns() - tuner->start_ns);
}
