/* Asks each node's daemon for the time. It read its clock between our question and its answer, so
 * each exchange bounds the offset from both sides, and several narrow the bounds. */
#include "tools/mpirun/profile/clocks.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <stdlib.h>

enum { EXCHANGES = 12 };

static int read_clock(struct lam_channel *channel, int node, struct lam_clock_reading *reading,
                      struct lam_error *error)
{
    int64_t least_ns = INT64_MIN, most_ns = INT64_MAX;
    for (int i = 0; i < EXCHANGES; i++) {
        struct lam_wire message = {0};
        int64_t asked_ns = lam_clock_ns();
        int rc = lam_channel_ask_node(channel, node, LAM_SERVICE_CLOCK, &message, error);
        int64_t answered_ns = lam_clock_ns(), theirs_ns = lam_wire_get_number(&message);
        lam_wire_destroy(&message);
        if (rc < 0)
            return -1;
        least_ns = LAM_MAX(least_ns, theirs_ns - answered_ns);
        most_ns = LAM_MIN(most_ns, theirs_ns - asked_ns);
    }
    *reading = (struct lam_clock_reading){.at_ns = lam_clock_ns()};
    /* These clocks count from a machine's start, so two that agree this well are the same one. */
    if (least_ns > 0 || most_ns < 0) {
        reading->offset_ns = least_ns + (most_ns - least_ns) / 2;
        reading->error_ns = llabs(most_ns - least_ns) / 2;
    }
    return 0;
}

int lam_job_clocks_start(struct lam_job_clocks *clocks, struct lam_job *job,
                         struct lam_channel *channel, struct lam_error *error)
{
    *clocks = (struct lam_job_clocks){0};
    for (int rank = 0; rank < job->size; rank++)
        clocks->node_count = LAM_MAX(clocks->node_count, job->nodes[rank] + 1);
    clocks->nodes = lam_allocate((size_t)clocks->node_count, sizeof *clocks->nodes);
    for (int rank = 0; rank < job->size; rank++) {
        struct lam_node_clock *node = &clocks->nodes[job->nodes[rank]];
        if (!node->is_used && read_clock(channel, job->nodes[rank], &node->first, error) < 0)
            return -1;
        node->is_used = true;
        node->last = node->first;
    }
    clocks->origin_ns = lam_clock_ns();
    job->origin_count = clocks->node_count;
    job->origins_ns = lam_allocate((size_t)job->origin_count, sizeof *job->origins_ns);
    for (int id = 0; id < job->origin_count; id++)
        job->origins_ns[id] = clocks->origin_ns + clocks->nodes[id].first.offset_ns;
    return 0;
}

void lam_job_clocks_read_again(struct lam_job_clocks *clocks, struct lam_channel *channel)
{
    struct lam_error ignored;
    for (int id = 0; id < clocks->node_count; id++)
        if (clocks->nodes[id].first.offset_ns != 0)
            read_clock(channel, id, &clocks->nodes[id].last, &ignored);
}

/* A difference within the errors of the two readings is no sign of any. */
static int64_t drift_ns(const struct lam_node_clock *node)
{
    int64_t drift = node->last.offset_ns - node->first.offset_ns;
    return llabs(drift) > node->first.error_ns + node->last.error_ns ? drift : 0;
}

int64_t lam_job_clocks_correct(const struct lam_job_clocks *clocks, int node, int64_t time_ns)
{
    const struct lam_node_clock *clock = &clocks->nodes[node];
    if (drift_ns(clock) == 0)
        return time_ns;
    double elapsed = (double)(clocks->origin_ns + time_ns - clock->first.at_ns) /
                     (double)(clock->last.at_ns - clock->first.at_ns);
    return time_ns - (int64_t)(elapsed * (double)drift_ns(clock));
}

int64_t lam_job_clocks_error_ns(const struct lam_job_clocks *clocks, int node)
{
    const struct lam_node_clock *clock = &clocks->nodes[node];
    return LAM_MAX(clock->first.error_ns, drift_ns(clock) ? clock->last.error_ns : 0);
}

int64_t lam_job_clocks_raw_error_ns(const struct lam_job_clocks *clocks, int node)
{
    return lam_job_clocks_error_ns(clocks, node) + llabs(drift_ns(&clocks->nodes[node]));
}
