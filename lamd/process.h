/* Making a rank's process. Functions that can fail return 0, or the status that a shell would give:
 * 127 for a program that is missing, 126 for one that cannot run, and otherwise 1. */
#ifndef LAMD_PROCESS_H
#define LAMD_PROCESS_H

#include "lamd/crew.h"

enum { LAM_CANNOT_RUN = 126, LAM_NOT_FOUND = 127 };

/* What the ranks of one program have in common. Start from {0}. */
struct lam_recipe {
    const struct lam_job *job;
    const struct lam_program *program;
    char *path, *directory;
    const char **environment; /* Ends with NULL, and points to the job's texts and to these: */
    char rank[32], size[32], id[48];
    const char **owned;
};

/* Finds the directory and the program, and builds the environment. */
int lam_recipe_prepare(struct lam_recipe *recipe, const struct lam_crew *crew,
                       const struct lam_program *program, struct lam_error *error);
void lam_recipe_clear(struct lam_recipe *recipe);

const char *lam_recipe_value(const struct lam_recipe *recipe, const char *name_and_equals,
                             const char *otherwise);

/* Sets NAME=VALUE in the environment. The text becomes the recipe's. */
void lam_recipe_export(struct lam_recipe *recipe, char *setting);

/* Starts a process that leads its own group and dies with the daemon. A descriptor of -1 in `stdio`
 * means /dev/null. */
int lam_process_start(struct lam_recipe *recipe, int rank, const int stdio[3],
                      const cpu_set_t *cpus, pid_t *pid, struct lam_error *error);

#endif
