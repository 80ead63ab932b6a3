/* A listening socket in the daemon's loop. */
#pragma once

/* Calls `accepted` with each new connection, which is nonblocking. It owns the listener. */
struct lam_acceptor *lam_acceptor_create(int listener, void (*accepted)(int socket));
void lam_acceptor_destroy(struct lam_acceptor *acceptor);
