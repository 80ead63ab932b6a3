/* mpirun's flags: LAM's, the MPI standard's, and those that users of other MPIs type by habit. */
#ifndef LAM_MPIRUN_FLAGS_H
#define LAM_MPIRUN_FLAGS_H

#include "tools/common/command.h"
#include "tools/mpirun/options.h"

extern const char lam_mpirun_usage[];

struct lam_parse {
    struct lam_arguments arguments;
    struct lam_options *options;
    struct lam_group *group; /* The one being read. */
    bool in_schema;          /* Flags for the whole job are refused there. */
    struct lam_error *error;
};

/* Applies the flag that was read last, and reads its values. */
int lam_flag_apply(struct lam_parse *parse);

/* Applies a value of --deadlock. */
int lam_flag_set_deadlock(struct lam_options *options, const char *value, struct lam_error *error);

#endif
