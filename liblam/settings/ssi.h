/* SSI: modules that compete by priority, and the parameters that tune them.
 *
 * A setting reaches a process as LAM_MPI_SSI_<name> in its environment (`-ssi NAME VALUE` puts it
 * there) or, failing that, from a parameter file of `NAME = VALUE` lines: the one that
 * LAM_MPI_PARAM_FILE names, or else ~/.config/lamina/params.conf, and then the installation's
 * etc/lam-params.conf. A number may end in k, m or g, which multiply by 1024 each. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>

enum lam_ssi_kind {
    LAM_SSI_BOOT,
    LAM_SSI_RPI,
    LAM_SSI_COLL,
    LAM_SSI_FCOLL,
    LAM_SSI_CR,
    LAM_SSI_GPU,
    LAM_SSI_KINDS
};

/* A parameter is a number (`value`) or a text (`text`). Its full name is KIND_MODULE_NAME, and
 * KIND_NAME for a module with no name. A table of parameters ends with {0}. */
struct lam_ssi_param {
    const char *name;
    long *value;
    long initial, min, max;
    const char **text;
    const char *initial_text;
    const char *help;
};

struct lam_ssi_module {
    enum lam_ssi_kind kind;
    const char *name; /* NULL holds the parameters of the whole kind, and is never selected. */
    const struct lam_ssi_param *params;
    long priority; /* The default of KIND_MODULE_priority, which every named module has. */
    /* Whether the module can serve `subject`, whose type each kind defines. NULL means always. */
    bool (*query)(const void *subject, struct lam_error *why_not);
    const void *ops;
    /* In a module with no name, this lets the kind have modules in files (ssi_files.h), which the
     * setting KIND_path may locate. A file is opened only if a setting names its module. */
    const struct lam_ssi_module *(*open)(const char *name, const char *file,
                                         struct lam_error *error);
};

/* Makes a module known to every program that links its object file. */
#define LAM_SSI_REGISTER(module)                                  \
    static const struct lam_ssi_module *const module##_registered \
        __attribute__((used, section("lam_ssi_modules"))) = &module

/* Gives every registered parameter its value. Fails on a bad value, and on an unknown name of a
 * kind that this program has modules of, or of no kind at all. Calling it again does nothing. */
int lam_ssi_load(struct lam_error *error);

/* The same, and it opens every module's file. One that fails and is not needed gets a warning. */
int lam_ssi_load_all(struct lam_error *error);

/* In place of lam_ssi_load(), for settings that have been gathered already. It keeps them. */
struct lam_ssi_settings;
int lam_ssi_load_from(const struct lam_ssi_settings *given, struct lam_error *error);

/* Stores the modules that accept `subject` in `ranked`, best first, and returns how many there
 * are (at most `room`). The module that the setting KIND names comes first. If that one declines,
 * or all do, `why_not` says why; lam_ssi_select() makes an error of that. */
size_t lam_ssi_rank(enum lam_ssi_kind kind, const void *subject,
                    const struct lam_ssi_module **ranked, size_t room, struct lam_error *why_not);

/* The module that the setting KIND names, or else the best one. NULL if it declines. */
const struct lam_ssi_module *lam_ssi_select(enum lam_ssi_kind kind, const void *subject,
                                            struct lam_error *error);

/* Whether the setting KIND names this module. */
bool lam_ssi_is_requested(const struct lam_ssi_module *module);

/* Sets a parameter for this process and its children, as `-ssi NAME VALUE` does, under the name
 * that Lamina has for it. Call it before lam_ssi_load(), which checks the name and the value. */
int lam_ssi_set(const char *name, const char *value, struct lam_error *error);

/* For a command, after lam_ssi_load(): a sentence for each setting that LAM knew and that has no
 * effect here, and for each faulty file; then NULL. Ranks do not print them, so a job warns once.
 */
const char *const *lam_ssi_warnings(void);

/* The rest describes what is registered, after lam_ssi_load(). */

const char *lam_ssi_kind_name(enum lam_ssi_kind kind);

/* A parameter as users see it. The list includes KIND and each KIND_MODULE_priority. */
struct lam_ssi_entry {
    const struct lam_ssi_module *module; /* NULL for the setting KIND. */
    enum lam_ssi_kind kind;
    char name[64];
    struct lam_ssi_param param;
    const char *source; /* "default", "environment" or a file's path. */
};

const struct lam_ssi_entry *lam_ssi_entries(size_t *count);

/* Checks a value, and gives it to the entry at `index`, in this process only. `source` must last.
 */
int lam_ssi_change(size_t index, const char *value, const char *source, struct lam_error *error);
