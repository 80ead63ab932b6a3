/* What the user has set, from the environment and the parameter files, before anything is known
 * about the modules. Code that has modules uses ssi.h instead. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>

struct lam_ssi_setting {
    char *name, *value; /* In Lamina's words. */
    char *written;      /* The name as the user wrote it. */
    char *file;         /* NULL if it came from the environment. */
};

/* Each name occurs once, with the value that wins. */
struct lam_ssi_settings {
    struct lam_ssi_setting *items;
    size_t count;
};

/* Fills `settings`, which starts as {0}. */
int lam_ssi_settings_gather(struct lam_ssi_settings *settings, struct lam_error *error);

/* Adds a setting, in place of any earlier one of the same name. It copies the texts. */
void lam_ssi_settings_put(struct lam_ssi_settings *settings, const char *written, const char *value,
                          const char *file);

/* The value of the first setting whose name fits a pattern of fnmatch(), or `otherwise`. */
const char *lam_ssi_settings_find(const struct lam_ssi_settings *settings, const char *pattern,
                                  const char *otherwise);

/* Puts the parameter files' settings into the environment, so that ranks on every node get the same
 * values, and tells the ranks to read no file. */
void lam_ssi_settings_export(const struct lam_ssi_settings *settings);

enum lam_ssi_legacy { LAM_SSI_NOT_LEGACY, LAM_SSI_LEGACY_WARN, LAM_SSI_LEGACY_QUIET };

/* For a setting that no parameter or module answers to: whether LAM knew it. */
enum lam_ssi_legacy lam_ssi_setting_legacy(const struct lam_ssi_setting *setting);
