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

/* The actions of layout.c. */
lam_flag_action lam_layout_set_binding, lam_layout_set_mapping;

/* The actions of exports.c, whose target is a program's list of exports. */
lam_flag_action lam_exports_add_list, lam_exports_add_one, lam_exports_extend_path,
    lam_exports_set_abi, lam_exports_set_errhandler;
