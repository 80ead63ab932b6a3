/* The variables that steer a rank's dynamic loader to Lamina's libraries. `prefix` is the
 * installation's. */
#pragma once

#include "lamd/exec/exec_spec.h"

/* The rank's LD_LIBRARY_PATH, or "". */
const char *lam_loader_search_path(const struct lam_exec_spec *exec);

/* The same behind the folder of every ABI but Lamina's own, as a new text. */
char *lam_loader_widest_search_path(const struct lam_exec_spec *exec, const char *prefix);

/* Gives the rank that path, which serves every program that has no RPATH to another MPI. */
void lam_loader_widen_search_path(struct lam_exec_spec *exec, const char *prefix);

void lam_loader_search_first(struct lam_exec_spec *exec, const char *folder);

/* Takes MPIs out of LD_PRELOAD, where they would get the calls for the program's own library. */
void lam_loader_forget_preloaded_mpis(struct lam_exec_spec *exec);

/* Preloads the library that the rank needs for its images, which keeps the journal of its files. */
void lam_loader_prepare_images(struct lam_exec_spec *exec);

/* Adds the auditor, which beats any search path and serves programs of every ABI. */
int lam_loader_add_auditor(struct lam_exec_spec *exec, const char *prefix, struct lam_error *error);

/* Makes an auditor that the rank inherits from a parent job replace nothing. */
void lam_loader_disarm_auditor(struct lam_exec_spec *exec);

/* Preloads the tracker of the heap (liblam/protocol/tracker.h), if the loader can be told of it. */
void lam_loader_add_tracker(struct lam_exec_spec *exec, const char *prefix);
