/* The two sockets on which a session's daemon listens.
 *
 * Clients try the one in the session's directory first: it is private, and containers that share
 * the directory can reach it. The other has a name in Linux's abstract namespace, which no cleaner
 * of /tmp can remove, so a daemon is found whatever has happened to its directory. Anyone can bind
 * or connect to such a name, so each end checks the other's user id. */
#pragma once

#include "liblam/util/error.h"

enum lam_session_socket { LAM_SOCKET_FILE, LAM_SOCKET_ABSTRACT };

/* The socket file's path, for the caller to free. */
char *lam_session_socket_path(const char *session);

/* Returns a listener that does not block. */
int lam_session_listen(const char *session, enum lam_session_socket which, struct lam_error *error);

/* Returns a connection to this user's daemon, or fails with errno set. */
int lam_session_dial(const char *session, enum lam_session_socket which);

/* The pid of the session's daemon; 0 if none lives, and -1 if it is in another PID namespace. */
int lam_session_daemon(const char *session);

/* Adds the sessions that have an abstract socket, and that the list lacks. They are those whose
 * paths equal `like`, but for the random ending of a temporary session. */
void lam_session_list_listening(const char *like, const char ***sessions);
