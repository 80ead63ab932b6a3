/* The program's own memory in a window: that of MPI_Win_create, or of each MPI_Win_attach. It must
 * be as large as the program says, and must last as long as the window has it. */
#pragma once

#include "libmpi/rma/window.h"

/* A search tree, which starts as NULL. */
struct lam_exposed;

/* Both check the memory too. */
void lam_exposed_add(struct lam_exposed **all, const void *base, int64_t bytes);
void lam_exposed_remove(struct lam_exposed **all, const void *base, const struct lam_win *win);

/* Whether the memory has gone, in a tree that has one piece at most. */
bool lam_exposed_has_gone(const struct lam_exposed *all);

/* Reports each piece that has gone, once. */
void lam_exposed_check(const struct lam_exposed *all, const struct lam_win *win);
void lam_exposed_destroy(struct lam_exposed *all);
