/* What the files of liblam/rank/ share: this process's place in the runtime. */
#pragma once

#include "liblam/rank/launcher.h"
#include "liblam/settings/ssi_settings.h"
#include "liblam/universe/channel.h"
#include "liblam/util/list.h"

#include <pthread.h>

struct lam_rank_state {
    pthread_mutex_t lock; /* Guards all below, and is held from a request to its reply. */
    const struct lam_launcher *_Atomic launcher; /* NULL before joining. */
    struct lam_identity identity;
    struct lam_job_page *job_page; /* Private memory, unless lamd started this process. */
    bool for_session;              /* A session has joined the job, and not MPI_Init. */
    int round;                     /* See liblam/protocol/round.h. */
    int descriptor;                /* For lam_runtime_descriptor(). */
    /* With a private job page. The library has no boot modules, so lam_ssi_load() passes over
     * their settings. */
    struct lam_ssi_settings settings;

    struct lam_share shares[LAM_SHARED_PARTS]; /* Once they are mapped. */

    /* The rest is for lamd alone. */
    uint64_t present_job; /* The daemon's id for the job of a restored rank, and otherwise 0. */
    struct lam_place *first_places; /* NULL unless the job is movable. */
    atomic_bool in_fence, has_notified;
    /* The daemon's job page. That is `job_page`, except in a singleton that got a daemon later. */
    struct lam_job_page *_Atomic shared;
    struct lam_channel requests; /* Closed in a singleton, until it gets a daemon. */
    struct lam_channel events;   /* The helper's alone. Closed in a singleton. */
    char *session;               /* NULL while there is no daemon. */
};

extern struct lam_rank_state lam_rank_state;

/* Connects to the daemon of `session` and takes the rank's place. Returns the appnum, with the
 * job page and the event socket in `requests.passed`; LAM_SELF_TAKEN if another process has it. */
enum { LAM_SELF_TAKEN = -2 };
int lam_self_connect(const char *session, struct lam_name name, struct lam_error *error);

/* Takes the event socket that has come with that. */
void lam_self_take_events(void);

/* Fills in as much of the identity as tells where the rank is. */
void lam_self_take_place(struct lam_job_page *page);

/* The id by which the daemons know a job. See liblam/rank/moving.h. */
static inline uint64_t lam_self_present_id(uint64_t job)
{
    bool has_moved = lam_rank_state.present_job && job == lam_rank_state.identity.name.job;
    return has_moved ? lam_rank_state.present_job : job;
}

/* If this process descends from a rank, puts Lamina's variables back into its environment. */
void lam_self_recall_variables(void);

/* Maps the job page, and closes its descriptor. */
struct lam_job_page *lam_self_map_job_page(int descriptor, struct lam_error *error);

/* Ends this process at once, since its launcher is gone. */
_Noreturn void lam_self_die(void);

/* Makes a singleton a job of one rank under a daemon. The caller holds the lock. */
int lam_singleton_attach(struct lam_error *error);
