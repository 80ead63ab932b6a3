/* The daemon's clients as a whole. The first is its owner: the command that started it. */
#pragma once

#include <stdbool.h>

void lam_clients_start(int owner_socket);

/* Tells the owner that the daemon is ready, or with `failure` not NULL, why it never will be. */
void lam_clients_tell_owner(const char *failure);

/* Whether the owner is still there, or has released the daemon to live on without it. */
bool lam_clients_is_wanted(void);

/* Writes what is queued, as far as the sockets take it. Returns whether that was all. */
bool lam_clients_flush(void);
