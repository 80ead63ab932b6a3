/* What mpirun's command line asks for. All of it lasts until mpirun exits. */
#ifndef LAM_MPIRUN_OPTIONS_H
#define LAM_MPIRUN_OPTIONS_H

#include "liblam/job.h"
#include "tools/common/view.h"
#include "tools/mpirun/watch.h"

/* One program of the job, and where it should run. */
struct lam_group {
    struct lam_program program; /* Its count is 0 if none was given. */
    const char **locations;
};

struct lam_options {
    int group_count;
    struct lam_group *groups;
    struct lam_job job; /* The flags alone. */
    struct lam_watch_options watch;
};

/* Exits after --help, or with a message after a mistake. */
void lam_options_parse(struct lam_options *options, char **argv);

/* Completes `options->job` with its programs and the node of each rank. */
int lam_options_map(struct lam_options *options, const struct lam_view *view,
                    struct lam_error *error);

#endif
