/* The library's way back into the Fortran library, which gives it these hooks as it is loaded. */
#pragma once

#include <stdbool.h>

struct lam_binding_hooks {
    /* An attribute has taken this value, or has let go of it. A key that dies lets go of its state.
     * They are told of C's values too. */
    void (*hold)(void *value);
    void (*release)(void *value);
    /* The process is about to abort, or may be stopped at a checkpoint. It has its own thread. */
    void (*flush)(void);
    /* The process is about to abort, and the flush has not returned. It has its own thread too. */
    void (*close)(void);
    bool *shows_arrays; /* It is set while the job is checked. See lam_binding_show_array(). */
};

/* NULL in a program with no Fortran. */
extern const struct lam_binding_hooks *lam_binding;
