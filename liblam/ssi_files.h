/* Finds the modules that are files of their own, KIND_NAME.so. A name is letters and digits. */
#ifndef LAM_SSI_FILES_H
#define LAM_SSI_FILES_H

#include <stddef.h>

struct lam_ssi_file {
    char *name, *path;
};

struct lam_ssi_files {
    struct lam_ssi_file *items;
    size_t count;
};

/* Looks in `directories`, which has colons between them, and then in the installation's lib/lamina.
 * The first file of each name counts. The list lasts as long as the process. */
struct lam_ssi_files lam_ssi_files_find(const char *kind, const char *directories);

#endif
