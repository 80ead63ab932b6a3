/* The boot kind of SSI module, and the settings that all its modules share. */
#ifndef LAM_BOOT_MODULE_H
#define LAM_BOOT_MODULE_H

#include "liblam/error.h"

struct lam_boot_ops {
    /* The words of a local command that runs `program --boot` on `host`, with its standard streams
     * connected. `user` may be empty. The list ends with NULL, and the caller frees it and each
     * word. */
    char **(*command)(const char *host, const char *user, const char *program,
                      struct lam_error *error);
};

/* Valid after lam_ssi_load(). */
extern struct lam_boot_settings {
    const char *interfaces, *ports;
    long fanout, timeout_s;
} lam_boot_settings;

#endif
