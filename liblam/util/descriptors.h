/* Descriptors that pass from one process to another. */
#pragma once

#include "liblam/universe/channel.h"

/* The descriptors above standard error that a child would inherit, in rising order. The caller
 * frees the array. */
int *lam_descriptors_inheritable(size_t *count);

/* Sends a message of one number on a local socket, with up to LAM_CHANNEL_PASSED descriptors, which
 * stay the caller's. Fails with errno set. */
int lam_descriptors_send(int socket, enum lam_message type, int64_t number, const int *descriptors,
                         size_t count);
