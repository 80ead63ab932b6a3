/* Session directories: where a universe keeps its things on one node.
 *
 *   PREFIX/lamina-UID@HOST/        mode 0700; removed with the last session
 *       universe-SUFFIX/           a universe that lamboot started
 *       temporary-SUFFIX.RANDOM/   one that lasts as long as its mpirun
 *           socket                 see liblam/universe/session_socket.h
 *           semaphores-KEY         one for each semaphore set
 *           log                    what lamlog shows
 *
 * A session's directory is locked with flock() while its daemon lives, which also keeps
 * systemd-tmpfiles out of it. The daemon puts back what any other cleaner removes.
 *
 * PREFIX is LAM_MPI_SESSION_PREFIX, TMPDIR or /tmp. SUFFIX is LAM_MPI_SESSION_SUFFIX or the batch
 * job's id with any array index, and has unusual bytes written as %XX. Texts that are returned are
 * the caller's to free. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stdint.h>

#define LAM_SESSION_LOG "log"

/* The suffix in force, or "". */
char *lam_session_suffix(void);

/* The directory of the booted universe, or with `temporary` not 0, of that temporary one. */
char *lam_session_path(uint64_t temporary);

/* The sessions of this suffix that have a directory or a daemon, ended by NULL. Free with
 * lam_texts_destroy(). */
const char **lam_session_list(void);

/* Makes the directory and returns its held lock. Fails if a daemon lives there. */
int lam_session_create(const char *session, struct lam_error *error);

/* Whether `lock` is still the directory that the session's path names. */
bool lam_session_is_held(const char *session, int lock);

/* For the daemon whose directory has gone: makes it again, and returns its held lock. */
int lam_session_recreate(const char *session, struct lam_error *error);

/* Removes the directory and the semaphore sets that it records. The caller holds the lock. */
void lam_session_remove(const char *session);

/* Removes the session if its daemon is gone. Returns false if someone still holds it. */
bool lam_session_remove_dead(const char *session);

/* Removes each of this user's sessions, of any suffix, whose daemon is gone. */
void lam_session_remove_all_dead(void);

/* Returns a socket that leads to the daemon. When none listens, errno is ENOENT or ECONNREFUSED. */
int lam_session_connect(const char *session, struct lam_error *error);

/* Makes a semaphore set, recorded before it exists so that no death can leak it. Returns its id and
 * stores its key, or fails with errno set. */
int lam_session_create_semaphores(const char *session, int count, int *key);
void lam_session_remove_semaphores(const char *session, int key);

/* The path of the file that records a set. Only its name matters. */
char *lam_session_semaphore_record(const char *session, int key);
