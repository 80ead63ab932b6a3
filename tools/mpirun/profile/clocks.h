/* Relates the clocks of a job's nodes to mpirun's. */
#pragma once

#include "liblam/protocol/job.h"
#include "liblam/universe/channel.h"

/* A node's clock is ahead of ours by `offset_ns`, give or take `error_ns`, when ours shows `at_ns`.
 */
struct lam_clock_reading {
    int64_t at_ns, offset_ns, error_ns;
};

struct lam_node_clock {
    bool is_used;
    struct lam_clock_reading first, last;
};

struct lam_job_clocks {
    int64_t origin_ns;
    struct lam_node_clock *nodes; /* By id. free() releases them. */
    int node_count;
};

/* Reads the clocks, chooses the profile's origin, and gives the job that moment in each clock. The
 * caller frees the job's `origins_ns`. */
int lam_job_clocks_start(struct lam_job_clocks *clocks, struct lam_job *job,
                         struct lam_channel *channel, struct lam_error *error);

/* Reads them again, to learn how far they have drifted. A node that is gone is taken not to have.
 */
void lam_job_clocks_read_again(struct lam_job_clocks *clocks, struct lam_channel *channel);

/* A time from a node's profile, with that node's drift taken out. */
int64_t lam_job_clocks_correct(const struct lam_job_clocks *clocks, int node, int64_t time_ns);

/* How far a node's times may be from ours, after and before that correction. */
int64_t lam_job_clocks_error_ns(const struct lam_job_clocks *clocks, int node);
int64_t lam_job_clocks_raw_error_ns(const struct lam_job_clocks *clocks, int node);
