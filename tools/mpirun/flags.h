/* mpirun's flags: LAM's, the MPI standard's, and those that users of other MPIs type by habit. */
#pragma once

#include "tools/common/command/command.h"
#include "tools/mpirun/options.h"

extern const char lam_mpirun_usage[];

struct lam_parse {
    struct lam_arguments arguments;
    struct lam_options *options;
    struct lam_app_context *group; /* The one being read. */
    bool in_schema;                /* Flags for the whole job are refused there. */
    struct lam_error *error;
};

/* Applies the flag that was read last, and reads its values. */
int lam_flag_apply(struct lam_parse *parse);

/* Applies a value of --deadlock. */
int lam_flag_set_deadlock(struct lam_options *options, const char *value, struct lam_error *error);

/* The rest is for the files that carry flags out. */

/* One use of a flag. */
struct lam_use {
    struct lam_parse *parse;
    struct lam_options *options;
    struct lam_app_context *group; /* The one that the flag applies to. */
    void *field; /* The member of that group, or of the options, that its row names. */
    const char *value;
    struct lam_error *error;
};

typedef int lam_flag_action(struct lam_use *use);

/* Reads the next word into `use->value`. */
int lam_use_take_value(struct lam_use *use);

/* A copy of the value to cut up, which lasts as long as the options. */
char *lam_use_copy_value(const struct lam_use *use);

/* Reads a count of ranks or CPUs. */
int lam_flag_parse_count(const char *text, int *count, struct lam_error *error);

lam_flag_action lam_layout_set_binding, lam_layout_set_mapping;
lam_flag_action lam_exports_add_list, lam_exports_add_one, lam_exports_extend_path,
    lam_exports_set_abi;
