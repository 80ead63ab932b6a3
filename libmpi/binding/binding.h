/* All that a language binding needs beyond mpi.h. It is not installed, and may change in any
 * release. Handles are Fortran's. */
#pragma once

/* Handles are converted inline, which saves a call for each. */
#include "abi_integer.h"
#include "libmpi/core/closure.h"
#include "libmpi/core/fortran.h"
#include "libmpi/observer/arrays.h"

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(default)

/* A request is about to start again, is done (which may be said many times), or dies. */
struct lam_binding_watcher {
    void (*start)(void *subject);
    void (*finish)(void *subject);
    void (*destroy)(void *subject);
};

/* The hooks must last as long as the process. */
void lam_binding_attach(const struct lam_binding_hooks *hooks);

/* Each of these takes an object that has just been made. The first two mark its function as one
 * that is given Fortran's handles. */
void lam_binding_adopt_op(int op);
void lam_binding_adopt_errhandler(int errhandler);
void lam_binding_watch_request(int number, const struct lam_binding_watcher *watcher,
                               void *subject);

/* These take a new object too. After C's arguments, the operation's function then gets the function
 * and the state of `inner`, and the error handler's gets its address. */
void lam_binding_wrap_op(int op, struct lam_closure inner);
void lam_binding_wrap_errhandler(int errhandler, struct lam_closure inner);

/* The state of a new attribute key becomes a copy of this one, which dies with the key. */
void lam_binding_copy_keyval_state(int keyval, const void *state, size_t bytes);

/* Makes C++'s MPI::ERRORS_THROW_EXCEPTIONS, which serves every kind of object. */
void lam_binding_define_throwing_errhandler(void (*function)(void *owner, const int *code));

/* Tells observers of a buffer of the next call, if the hooks' `shows_arrays` is set. */
void lam_binding_show_array(const struct lam_fortran_array *array);

/* For an array section that the binding copies itself, and that lies within these bytes. Returns
 * NULL unless they are in GPU memory. The result is released with free(). */
struct lam_binding_gpu *lam_binding_find_gpu(const void *low, size_t bytes);

/* These copy from and to such memory, and need no lock. Each round of them must be finished. */
void lam_binding_read_gpu(struct lam_binding_gpu *gpu, void *to, const void *from, size_t bytes);
void lam_binding_write_gpu(struct lam_binding_gpu *gpu, void *to, const void *from, size_t bytes);
void lam_binding_finish_gpu(struct lam_binding_gpu *gpu);

/* Raises an error that the binding found in a call. */
void lam_binding_raise(const char *call_name, int class, const char *message);

#pragma GCC visibility pop
