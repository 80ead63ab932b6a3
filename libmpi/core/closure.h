/* How the library keeps the program's callbacks. */
#pragma once

/* A callback is kept as this, and called as what it really is. */
typedef void lam_any_function(void);

/* A callback that a language binding has wrapped in a function of the type that C's callbacks have.
 */
struct lam_closure {
    lam_any_function *function; /* NULL if nothing is wrapped. */
    void *state;
    void (*destroy)(void *state); /* Or NULL. It runs with the lock, as the closure's owner dies. */
};
