/* The segments of shared windows, which are the only memory of a movable job that an image does not
 * hold. A window's first rank writes it to a file of its own, and after a restart makes a new
 * segment of that. Every rank then puts the new segment where the old one was.
 *
 * All but the first call take no lock, and so may come while threads are stopped. */
#pragma once

#include "liblam/image/image.h"

/* Returns the windows' ranges, with room for `spare` more behind them, for the caller to free(). */
struct lam_image_range *lam_shared_windows_list(size_t spare, size_t *count);

/* `checkpoint` is the directory that has the ranks' files. */
int lam_shared_windows_save(const char *checkpoint, struct lam_error *error);

/* Fails if ranks that have shared a window are now apart, or else with LAM_WINDOWS_DAMAGED. */
enum { LAM_WINDOWS_DAMAGED = -2 };
int lam_shared_windows_load(const char *checkpoint, struct lam_error *error);

/* Call this when all ranks have loaded theirs, and the next when all have attached them. */
int lam_shared_windows_attach(struct lam_error *error);
void lam_shared_windows_settle(void);

/* Fails if the restored engine's transports cannot serve the windows. */
int lam_shared_windows_check_rpi(struct lam_error *error);
