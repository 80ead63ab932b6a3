/* The profiles of all ranks, brought together. */
#pragma once

#include "liblam/protocol/profile.h"
#include "tools/mpirun/profile/clocks.h"

/* A function at a place, in whichever ranks call it there. */
struct lam_job_site {
    char *call, *place; /* Both are safe to print. */
    struct lam_site_figures figures;
    uint64_t most_ns;    /* The most time that one rank has spent there, */
    int most_rank;       /* and that rank. */
    uint64_t waiting_ns; /* The part of the figures' time; see causes.h. */
};

struct lam_job_rank {
    bool is_present; /* Its profile has come. */
    struct lam_rank_profile profile;
    struct lam_wire pieces; /* Of one that is on its way. */
    uint64_t mpi_ns;
    uint64_t waiting_ns, caused_ns; /* How long it waited, and others for it; see causes.h. */
};

struct lam_job_profile {
    const struct lam_job *job;
    struct lam_job_clocks clocks;
    int size;
    struct lam_job_rank *ranks;

    /* The rest comes from lam_job_profile_settle(). */
    int present_count, finalized_count;
    bool crowded;             /* Some node had more ranks than cores. */
    int64_t start_ns, end_ns; /* From the first rank's opening of MPI to the last one's closing. */
    uint64_t open_ns, mpi_ns; /* Sums over the ranks, */
    uint64_t waiting_ns, calls; /* like these. */
    uint64_t whole_ns; /* What shares are of: `open_ns`, and the time of further threads in MPI. */
    /* By falling time. The intervals of all ranks now have these numbers for their sites. */
    struct lam_job_site *sites;
    size_t site_count;
};

/* Takes a piece of a rank's profile. A whole one replaces any that the rank has sent before. */
void lam_job_profile_take(struct lam_job_profile *profile, struct lam_wire *note);

/* Merges the sites, whose places it has looked up, and puts the logs in the order of lookup.h. */
void lam_job_profile_settle(struct lam_job_profile *profile, struct lam_channel *channel);

/* Forgets the ranks' profiles, and all that came from them. */
void lam_job_profile_clear(struct lam_job_profile *profile);

/* The bytes of one kind between runs of `each` ranks, as a square table with a row for each run of
 * senders. The caller frees it. LAM_TRAFFIC_PUT includes what is fetched, and LAM_TRAFFIC_KINDS
 * stands for all. */
uint64_t *lam_job_profile_traffic(const struct lam_job_profile *profile, enum lam_traffic_kind kind,
                                  int each);

/* The command that the ranks ran, safe to print, for the caller to free(). */
char *lam_job_profile_command(const struct lam_job_profile *profile);

static inline int lam_rows_of(int size, int each)
{
    return (size + each - 1) / each;
}
