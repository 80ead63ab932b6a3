/* Turns timed messages into a choice. */
#include "rpi/shm/tuner.h"

#include "liblam/util/memory.h"

/* A direct copy has costs that its timing misses: in an exchange the wait for the peer, and for the
 * sender the lines that it must fetch back to rewrite its buffer. So it must be this much faster to
 * gain the favour. Less keeps it, since the two ranks of an exchange lose while they disagree. */
static const float TO_GAIN_FAVOUR = 0.8F, TO_KEEP_FAVOUR = 0.95F;
static const float FASTEST_RISE = 1.25F;

/* Messages go in *turns*, all of a turn in the same way. A *trial* is a turn in the way that seems
 * slower. The first use of a buffer finds the caches as the other way left them, so a turn is long
 * enough to use each of two buffers twice. A trial that looks hopeless ends halfway. */
enum { TURN_MESSAGES = 4, NEAREST_TRIALS = 4, FARTHEST_TRIALS = 128 };
static const float HOPELESS_RATIO = 2.5F;

enum { SMALLEST_SIZE_BYTES = 128 << 10 };

/* A rank that is late for an exchange finds offers before it has made its own, and its peer gets
 * the answers first. So an exchange counts as over only after so many messages with no sign of it.
 */
enum { EXCHANGE_MESSAGES = 4 };

/* A copy is often slow by accident, through page faults or a lost core, but is never fast so. */
static void revise(float *cost, uint64_t bytes, int64_t ns)
{
    float now = (float)ns / (float)bytes, most = FASTEST_RISE * *cost;
    *cost = most > 0 && most < now ? most : now;
}

static bool direct_is_faster(const struct lam_prices *prices)
{
    bool has_won = prices->favours_direct && prices->turn > 2;
    return prices->cells == 0 ||
           prices->direct <= (has_won ? TO_KEEP_FAVOUR : TO_GAIN_FAVOUR) * prices->cells;
}

/* Cells seem slow while their sender is busy with a direct copy, so both ranks of an exchange must
 * try them at once. They count the same turns, and trials come at round numbers. */
static void plan_trial(struct lam_prices *prices, int distance)
{
    prices->trial_distance = (uint16_t)LAM_MIN(LAM_MAX(distance, NEAREST_TRIALS), FARTHEST_TRIALS);
    prices->next_trial = (prices->turn / prices->trial_distance + 1) * prices->trial_distance;
}

/* The first turn is direct, and the second a trial. Trials then grow rarer, until the favour
 * changes: that may have been an accident. */
static void begin_turn(struct lam_prices *prices, uint64_t turn)
{
    bool is_first = prices->turn == 0, favours_direct = direct_is_faster(prices);
    bool is_trial = !is_first && turn >= prices->next_trial;
    prices->turn = turn;
    if (!is_first && favours_direct != prices->favours_direct)
        plan_trial(prices, NEAREST_TRIALS);
    else if (is_trial)
        plan_trial(prices, 4 * prices->trial_distance);
    prices->favours_direct = favours_direct;
    prices->is_direct = is_trial ? !favours_direct : favours_direct;
}

static bool either_is_hopeless(const struct lam_prices *prices)
{
    float lower = LAM_MIN(prices->direct, prices->cells);
    return lower > 0 && LAM_MAX(prices->direct, prices->cells) > HOPELESS_RATIO * lower;
}

struct lam_choice lam_tuner_choose(struct lam_price_list *list, uint64_t bytes, bool exchange)
{
    int index = 0;
    while (index < LAM_PRICED_SIZES - 1 && bytes > (uint64_t)SMALLEST_SIZE_BYTES << index)
        index++;
    struct lam_priced_size *size = &list->sizes[index];
    bool in_doubt = !exchange && size->exchange_lasts > 0;
    size->exchange_lasts = exchange ? EXCHANGE_MESSAGES : size->exchange_lasts - in_doubt;
    struct lam_prices *prices = exchange || in_doubt ? &size->exchange : &size->one_way;

    uint64_t message = size->messages++, turn = message / TURN_MESSAGES + 1;
    if (turn != prices->turn)
        begin_turn(prices, turn);
    else if (message % TURN_MESSAGES == TURN_MESSAGES / 2 && either_is_hopeless(prices))
        prices->is_direct = direct_is_faster(prices);
    return (struct lam_choice){prices->is_direct, in_doubt ? NULL : prices};
}

void lam_tuner_note_direct(struct lam_tuner *tuner, struct lam_prices *prices, uint64_t bytes,
                           int64_t ns)
{
    if (prices)
        revise(&prices->direct, bytes, ns);
    tuner->start_ns += ns; /* No cell was emptied meanwhile. */
}

void lam_tuner_expect_cells(struct lam_tuner *tuner, struct lam_prices *prices, uint64_t bytes,
                            int64_t now_ns)
{
    if (tuner->missing_bytes == 0) {
        tuner->expected_bytes = 0;
        tuner->start_ns = now_ns;
    }
    tuner->expected_bytes += bytes;
    tuner->missing_bytes += bytes;
    if (prices && !prices->in_batch) {
        prices->in_batch = true;
        prices->next_in_batch = tuner->batch;
        tuner->batch = prices;
    }
}

void lam_tuner_note_cell(struct lam_tuner *tuner, uint64_t bytes, int64_t (*clock_ns)(void))
{
    tuner->missing_bytes -= LAM_MIN(bytes, tuner->missing_bytes);
    if (tuner->missing_bytes > 0)
        return;
    int64_t ns = clock_ns() - tuner->start_ns;
    for (; tuner->batch; tuner->batch = tuner->batch->next_in_batch) {
        revise(&tuner->batch->cells, tuner->expected_bytes, ns);
        tuner->batch->in_batch = false;
    }
}
