/* The interface behind liblam/rank/runtime.h, which each kind of launcher implements. The contracts
 * are those of the calls of the same names there. All but `serve` and `abort` run under the lock of
 * lam_rank_state. */
#pragma once

#include "liblam/rank/runtime.h"
#include "liblam/universe/job_page.h"

enum { LAM_LAUNCHER_ABSENT = 1 };

struct lam_launcher {
    /* Sets the name and appnum of the identity, the job page and the descriptor in lam_rank_state.
     * Returns LAM_LAUNCHER_ABSENT if this process is not one of the launcher's ranks. */
    int (*join)(struct lam_error *error);
    int (*share)(struct lam_share *share, struct lam_error *error); /* NULL for a lone rank. */
    int (*put)(const char *key, const void *value, size_t bytes, struct lam_error *error);
    int (*commit)(struct lam_error *error); /* NULL if a put needs none. */
    /* Returns the value's whole length, even if only a part fits. */
    long (*get)(struct lam_name owner, const char *key, void *value, size_t room,
                struct lam_error *error);
    /* NULL if all values are there after the commit. */
    long (*peek)(struct lam_name owner, const char *key, void *value, size_t room,
                 struct lam_error *error);
    /* These three may be NULL where a job has one rank. */
    int (*fence)(struct lam_error *error);
    void (*serve)(const struct lam_runtime_events *events);
    /* Fails if the reason has not been reported. */
    int (*abort)(int status, const char *reason);
};

extern const struct lam_launcher lam_launcher_lamd, lam_launcher_foreign, lam_launcher_singleton;

/* A job page in private memory, on this host and its loopback address, with no places filled in. */
struct lam_job_page *lam_job_page_create_private(int size, int local_size, struct lam_error *error);
