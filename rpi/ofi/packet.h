/* Frames as libfabric messages, through two fixed sets of registered buffers.
 *
 * A provider matches a peer's messages in order, but may complete them in any. So each packet has a
 * number, and one that comes early is set aside. A packet that the provider refuses for now waits
 * in its peer's queue, so that a peer that is slow to connect holds up nobody else.
 *
 * Anyone on the fabric can send to an endpoint, and a provider does not say who did. So each packet
 * carries a pass, which only the job can work out, and one without it is dropped.
 *
 * No completion says that a packet has reached the program at the other end, and with manual
 * progress a packet may need both processes in order to move. So a rank that closes MPI sends
 * GOODBYE to each peer that it has talked with. It waits for FAREWELL, which says that all has
 * arrived, or for the peer's own GOODBYE, which says that no more is wanted. */
#pragma once

#include "rpi/ofi/peer.h"

int lam_ofi_packets_start(struct lam_ofi *ofi);

/* Takes back the receives, if their memory will close before the endpoint. */
void lam_ofi_packets_cancel(struct lam_ofi *ofi);

/* Frees the buffers and the peers, once the endpoint has closed. */
void lam_ofi_packets_stop(struct lam_ofi *ofi);

/* Tries again what the provider has refused. Returns whether it took anything. */
bool lam_ofi_packets_retry(struct lam_ofi *ofi);

/* Whether there is something to try again, and whether anything at all has yet to leave. */
bool lam_ofi_packets_refused(const struct lam_ofi *ofi);
bool lam_ofi_packets_holding(const struct lam_ofi *ofi);

/* Sends a PING or a PONG, ahead of the peer's queue. */
void lam_ofi_probe(struct lam_ofi *ofi, struct ofi_peer *peer, enum lam_ofi_kind probe);

/* These are operations of rpi.h. */
long lam_ofi_send(void *instance, int rank, const struct lam_rpi_frame *frame);
bool lam_ofi_drain(void *instance);
