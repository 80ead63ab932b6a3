/* Finds the modules that are files of their own, KIND_NAME.so. A name is letters and digits. */
#pragma once

#include "liblam/settings/ssi_settings.h"

struct lam_ssi_file {
    char *name, *path;
    bool wanted; /* A setting names the module, as KIND=NAME or KIND_NAME_... */
};

struct lam_ssi_files {
    struct lam_ssi_file *items;
    size_t count;
};

/* Whether any setting is of this kind. If none is, no file is wanted. */
bool lam_ssi_files_may_be_wanted(const char *kind, const struct lam_ssi_settings *settings);

/* Looks in the directories of the setting KIND_path, and then in the installation's lib/lamina. The
 * first file of each name counts. The list lasts as long as the process. */
struct lam_ssi_files lam_ssi_files_find(const char *kind, const struct lam_ssi_settings *settings);
