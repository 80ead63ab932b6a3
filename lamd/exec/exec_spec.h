/* What the ranks of one program have in common: its file, directory and environment. Here and in
 * lamd/node/process.h, functions that can fail return 0, or the status that a shell would give: 127
 * for a program that is missing, 126 for one that cannot run, and otherwise 1. */
#pragma once

#include "lamd/exec/rank_variables.h"
#include "liblam/protocol/job.h"

enum { LAM_CANNOT_RUN = 126, LAM_NOT_FOUND = 127 };

/* Start from {0}. */
struct lam_exec_spec {
    const struct lam_job *job;
    const struct lam_program *program;
    char *path, *directory;
    const char **environment; /* Ends with NULL, and points to the job's texts and to these: */
    struct lam_rank_variables variables;
    const char **owned;

    bool ready;                 /* Its ABI has been arranged. */
    bool may_stray;             /* Its ranks may yet get another MPI: see lamd/node/strays.h. */
    struct lam_capture *loader; /* While the dynamic loader is being asked, */
    char *listing;              /* and then its answer. */
    struct event *resume;       /* The caller sets it. It fires when that has come. */
};

/* Builds the environment, but for the ABI's part and where the rank stands. */
void lam_exec_spec_begin(struct lam_exec_spec *exec, const struct lam_job *job, uint64_t job_id,
                         const struct lam_program *program);
void lam_exec_spec_set_rank(struct lam_exec_spec *exec, struct lam_rank_numbers numbers);

/* Begins the exec spec, and finds the directory and the program. */
int lam_exec_spec_prepare(struct lam_exec_spec *exec, const struct lam_job *job, uint64_t job_id,
                          const struct lam_program *program, struct lam_error *error);
void lam_exec_spec_clear(struct lam_exec_spec *exec);

const char *lam_exec_spec_value(const struct lam_exec_spec *exec, const char *name_and_equals,
                                const char *otherwise);

/* Finds a command in the ranks' PATH. Returns its path, for the caller to free(), or NULL. */
char *lam_exec_spec_search(const struct lam_exec_spec *exec, const char *name);

/* Sets NAME=VALUE in the environment. The text becomes the exec spec's. */
void lam_exec_spec_export(struct lam_exec_spec *exec, char *setting);
