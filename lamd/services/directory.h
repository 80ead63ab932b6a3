/* The daemon's session directory (liblam/universe/session.h), which it keeps whole: once a second,
 * and before it needs the directory, it puts back whatever a cleaner of /tmp has removed. */
#pragma once

#include "liblam/util/error.h"

/* Takes over the directory's lock, and opens the sockets. */
int lam_directory_open(int lock, struct lam_error *error);

/* Starts to hand each new connection to `accepted`, and to watch the directory. */
void lam_directory_serve(void (*accepted)(int socket));

/* Puts back what is missing. Fails if the directory cannot be made. */
int lam_directory_restore(struct lam_error *error);

/* Until it is released, the file is made again when it is missing, as a symbolic link to `text`. */
void lam_directory_keep(const char *path, const char *text);
void lam_directory_release(const char *path);

/* Removes the directory, unless another daemon has made it since. */
void lam_directory_close(void);
