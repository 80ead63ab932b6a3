/* An RPI module from a file. Its interface, rpi/include/rpi.h, must outlast changes to the engine,
 * and so shows none of the engine's structures. adapter.c stands between the two. */
#pragma once

#include "rpi/transport/transport.h"

struct lam_loaded {
    const struct lam_rpi_module *definition; /* The lam_rpi_module of the file. */
    struct lam_ssi_module module;
    struct lam_transport_ops ops;
    struct lam_transport_settings settings;
};

/* Loads a module, for the life of the process, and checks its version. */
const struct lam_ssi_module *lam_loaded_open(const char *name, const char *file,
                                             struct lam_error *error);

/* The operations that stand for a loaded module's. */
void lam_loaded_adapt(struct lam_loaded *loaded);
