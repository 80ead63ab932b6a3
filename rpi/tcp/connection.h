/* The connections to other processes.
 *
 * A process writes to a peer on one connection, which either of them may have dialled. It may
 * retire that connection at any time, with a goodbye, and go on with another. Its streams are
 * numbered and the peer reads them in turn, so order holds and nobody waits for an agreement.
 *
 * That settles crossed calls too: the side with the higher name retires the connection that it
 * dialled, and takes up the other. Having one connection lets TCP's acknowledgements ride on the
 * answers, which halves the packets of an exchange. */
#pragma once

#include "rpi/tcp/hello.h"

/* Starts to listen, and describes the listener. `socket_bytes` is 0 for the kernel's choice. */
int lam_tcp_listen(const struct lam_identity *self, int socket_bytes,
                   struct lam_tcp_address *address, struct lam_error *error);

/* The key under which a rank publishes its address. */
#define LAM_TCP_KEY "tcp"

/* The rest are the operations of rpi.h. */
long lam_tcp_send(struct lam_endpoint *link, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes);
bool lam_tcp_poll(void);
int lam_tcp_prepare_sleep(long *timeout_us);
bool lam_tcp_holding(void);
bool lam_tcp_drained(void);
void lam_tcp_introduce(struct lam_endpoint *link, const struct lam_rpi_address *contact);
void lam_tcp_forget(struct lam_endpoint *link);
void lam_tcp_close(struct lam_endpoint *link);
bool lam_tcp_is_open(struct lam_endpoint *link);
