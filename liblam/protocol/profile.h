/* What a rank of a profiled job tells mpirun. Times count from the job's origin, a moment that
 * mpirun chooses and gives to each node in that node's own clock. */
#pragma once

#include "liblam/protocol/intervals.h"
#include "liblam/protocol/site.h"
#include "liblam/protocol/wire.h"

/* Class K holds the sizes from 4^K bytes on, and the first also 0. */
enum { LAM_SIZE_CLASSES = 16 };

/* What the calls of one site add up to. The messages are those that they sent, or found received,
 * and one block of each collective. */
struct lam_site_figures {
    uint64_t calls, time_ns;
    uint64_t messages, bytes, least_bytes, most_bytes;
    uint64_t size_classes[LAM_SIZE_CLASSES];
};

void lam_site_figures_add_message(struct lam_site_figures *figures, uint64_t bytes);
void lam_site_figures_add(struct lam_site_figures *figures, const struct lam_site_figures *more);

struct lam_profiled_site {
    struct lam_site site;
    struct lam_site_figures figures;
};

/* Data that is fetched goes from the other rank to this one, and all other data the other way. */
enum lam_traffic_kind {
    LAM_TRAFFIC_MESSAGES,
    LAM_TRAFFIC_COLLECTIVES,
    LAM_TRAFFIC_PUT,
    LAM_TRAFFIC_FETCHED,
    LAM_TRAFFIC_KINDS
};

/* So many bytes for each of the ranks from `first` to `last`. */
struct lam_traffic_run {
    uint64_t bytes;
    int32_t first, last;
    int64_t kind; /* enum lam_traffic_kind */
};

struct lam_rank_profile {
    int64_t opened_ns, taken_ns;
    int64_t overlap_ns; /* The time in calls while another thread was in one already. */
    bool finalized;     /* Otherwise mpirun has asked for it early. */
    bool crowded;       /* Its node had more ranks than cores. */
    struct lam_profiled_site *sites; /* By the numbers that intervals have. 0 is no site. */
    struct lam_traffic_run *traffic;
    size_t site_count, traffic_count;
    struct lam_interval_log samples; /* Computing, calls, and entries into collectives. */
    /* Samples of sends and matches. They have a log of their own, so that a rank with very many
     * peers need not give up the other samples. */
    struct lam_interval_log steps;
    struct lam_interval_log details; /* All kinds but computing, for a timeline. */
};

/* A profile that has been read owns its arrays, and outlasts the message. */
void lam_rank_profile_code(struct lam_wire *wire, struct lam_rank_profile *profile);

void lam_rank_profile_destroy(struct lam_rank_profile *profile);
