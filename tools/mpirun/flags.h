/* mpirun's flags: LAM's, the MPI standard's, and those that users of other MPIs type by habit. */
#pragma once

#include "tools/common/command/flags.h"
#include "tools/mpirun/options.h"

/* Reads the flags and locations that come before a program's name. The parser's context is the
 * struct lam_options. Flags for one program go to `own`, and those that may hold for all programs
 * to `shared`. A line of a schema may not have flags for the whole job. */
int lam_mpirun_read_flags(struct lam_parser *parser, struct lam_app_context *own,
                          struct lam_app_context *shared, bool in_schema);

/* Applies a value of --deadlock. */
int lam_mpirun_set_deadlock(struct lam_options *options, const char *value,
                            struct lam_error *error);

/* For an action: reads other flags in place of this one. They have spaces between their words, and
 * the word % stands for the parser's value. */
int lam_mpirun_expand(struct lam_parser *parser, const char *flags);

/* The actions of placement_flags.c, stream_flags.c, launcher_flags.c and mca.c. */
lam_flag_action lam_placement_flags_set_mapping, lam_placement_flags_set_ranking,
    lam_placement_flags_set_binding, lam_placement_flags_set_per_package,
    lam_placement_flags_set_cpu_set;
lam_flag_action lam_stream_flags_set_input, lam_stream_flags_set_output,
    lam_stream_flags_set_directory, lam_stream_flags_set_pattern;
lam_flag_action lam_launcher_flags_set, lam_mca_set;

/* All that the flags for placement set. */
struct lam_placement_flags {
    struct lam_policy policy;
    struct lam_mapping mapping;
    int ranks_per_node;
};

struct lam_placement_flags lam_placement_flags_save(const struct lam_options *options);
void lam_placement_flags_restore(struct lam_options *options,
                                 const struct lam_placement_flags *saved);

/* Whether a flag has since changed how ranks are mapped or bound. */
bool lam_placement_flags_differ(const struct lam_options *options,
                                const struct lam_placement_flags *saved);

/* Takes from the other launchers' variables what the flags have left open. */
void lam_launcher_variables_apply(struct lam_options *options);

/* Applies a value of --bind-to. */
int lam_placement_flags_bind(struct lam_options *options, const char *value,
                             struct lam_error *error);

/* When all flags have been read, these check them against each other, and set what follows. */
int lam_placement_flags_complete(struct lam_options *options, struct lam_error *error);
int lam_launcher_flags_complete(struct lam_options *options, struct lam_error *error);

/* Whether all hosts stand for this one, as under -launcher fork. */
bool lam_launcher_flags_keep_ranks_here(const struct lam_options *options);

/* The actions of exports.c, whose target is a program's list of exports. */
lam_flag_action lam_exports_add_list, lam_exports_add_one, lam_exports_extend_path,
    lam_exports_set_abi, lam_exports_set_errhandler;
